// Problems on which a weaker test of optimality, or of a ray, gives a false proof.

#include "certify/qp_certificate.h"
#include "solvers/sparse_lines.h"
#include "support.h"

namespace karush::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

struct Problem {
  /// P is the sum of the outer products of these.
  std::vector<Row> roots{};
  Row q;
  std::vector<Row> G{};
  Row h{};
  std::vector<Row> A{};
  Row b{};
  Row lb{};
  Row ub{};
};

QpSolver solver_for(const Problem& p, const QpOptions& options = {}) {
  const std::size_t n = p.q.size();
  const auto flat = [&](const std::vector<Row>& rows) {
    return rows.empty() ? Table{.columns = n} : table(rows);
  };
  Table P{.columns = n, .values = Row(n * n)};
  for (const Row& root : p.roots) {
    for (std::size_t k = 0; k < n * n; ++k) P.values[k] += root[k / n] * root[k % n];
  }
  return QpSolver({P.view(), p.q, flat(p.G).view(), p.h, flat(p.A).view(), p.b, p.lb, p.ub},
                  options);
}

Status status_of(const Problem& problem) { return solver_for(problem).solve().certificate.status; }

::testing::AssertionResult has_answer(const Problem& problem, const Row& x,
                                      double tolerance = 1e-9) {
  const QpSolution solution = solver_for(problem).solve();
  if (solution.certificate.status == Status::optimal) return near(solution.x, x, tolerance);
  return ::testing::AssertionFailure() << to_string(solution.certificate.status);
}

TEST(QpRule, AllowsRoundingInEachSumAndNoMore) {
  // Minimise x + 2y with x + y = 1e12 + 1, x ≤ 1e12 and y ≥ 0.
  RowBuilder rows;
  rows.add(0, 1);
  rows.add_bound(1, 1, 1e12 + 1);
  rows.add_bound(0, 1, 1e12);
  rows.add_bound(1, -1, 0);
  const QpProblem problem = rows.finish(Sparse(2, 2), Eigen::Vector2d(1, 2), 1);
  const auto passes = [&](const Eigen::Vector2d& x, const Eigen::Vector3d& v) {
    return check_point(problem, {x, v}, {.tol = 1, .rtol = 1}).certificate.status ==
           Status::optimal;
  };
  EXPECT_TRUE(passes({1e12, 1}, {-2, 1, 0}));
  EXPECT_TRUE(passes({1e12, 1.001}, {-2, 1 + 1e-15, 0}));
  EXPECT_FALSE(passes({1e12, 1.01}, {-2, 1, 0}));
  EXPECT_FALSE(passes({1e12, 1}, {-2, 1 + 1e-14, 0}));
  EXPECT_FALSE(passes({1e12 - 1, 2}, {-2, 1, 0}));  // A slack row has a multiplier.
  EXPECT_FALSE(passes({1e12, 1}, {-2, 1, 1e-30}));
  EXPECT_FALSE(passes({1e12, 1}, {-1, 0, 1}));
  EXPECT_FALSE(passes({NAN, 1}, {-2, 1, 0}));
  EXPECT_FALSE(passes({1e12, 1}, {-1e308, 1e308, 0}));
}

TEST(QpProofs, OneHugeNumberExcusesNoOther) {
  EXPECT_TRUE(has_answer({.roots = {{0, 1, 0}, {0, 0, 1}},
                          .q = {1e12, -2, 1},
                          .G = {{0, 1, 1}},
                          .h = {5},
                          .lb = {1, -10, -10}},
                         {1, 2, -1}));
  EXPECT_TRUE(has_answer(
      {.roots = {{1, 0}, {0, 1}}, .q = {1, 1}, .lb = {1e17, -kInf}, .ub = {kInf, 0}}, {1e17, -1}));
  EXPECT_EQ(status_of({.roots = {{0, 0, 1}},
                       .q = {3, 0, 1e8},
                       .G = {{1, 0, 0}, {-2, 0, 0}, {0, -2, 0}},
                       .h = {0, -1, 0},
                       .lb = {-kInf, -kInf, 1e8},
                       .ub = {kInf, 0, kInf}}),
            Status::infeasible);
}

TEST(QpProofs, HugeCostsHideNoSmallDifference) {
  EXPECT_TRUE(has_answer(
      {.q = {1e10 + 3, 1e10 + 1, 1e10 + 2}, .A = {{1, 1, 1}}, .b = {1}, .lb = Row(3)}, {0, 1, 0}));
  EXPECT_TRUE(has_answer({.q = {1, 9, 1e12, 1e12},
                          .G = {{1, 1, 0, 0}},
                          .h = {10},
                          .A = {{1, 0, 1, 0}, {0, 1, 0, 1}},
                          .b = {50, 50},
                          .lb = Row(4)},
                         {10, 0, 40, 50}));
}

TEST(QpProofs, AMillisecondCountsAmongTimestamps) {
  constexpr double kNow = 1.7e12;
  Problem jobs{.q = {0, 0, 1},
               .G = {{1, -1, 0}, {0, 1, -1}},
               .h = {-30, -31},
               .lb = Row(3, kNow),
               .ub = Row(3, kNow + 60)};
  EXPECT_EQ(status_of(jobs), Status::infeasible);
  jobs.ub.assign(3, kNow + 70);
  EXPECT_TRUE(has_answer(jobs, {kNow, kNow + 30, kNow + 61}, 1e-3));
}

TEST(QpProofs, DustInARightHandSideChangesNothing) {
  Problem problem{.q = {1, 1, 0, -1},
                  .A = {{1, 0, 1, 0}, {0, 1, 0, 0}},
                  .b = {500, 0.1 + 0.2 - 0.3},
                  .lb = {0, 0, -kInf, 0},
                  .ub = {100, 100, kInf, kInf}};
  EXPECT_EQ(status_of(problem), Status::unbounded);
  problem.ub[3] = 7;
  EXPECT_TRUE(has_answer(problem, {0, 0, 500, 7}));
}

TEST(QpProofs, TermsThatAllVanishAreExactlyZero) {
  const Problem problem{.roots = {{1, 2, 0}},
                        .q = {0, 0, 1},
                        .G = {{1, -3, 0}, {-1, 3, -1}},
                        .h = {0, 0},
                        .A = {{3, 1, 1}},
                        .b = {0}};
  EXPECT_TRUE(has_answer(problem, {0, 0, 0}, 0));
}

TEST(QpProofs, MultipliersThatCancelHideNoCost) {
  EXPECT_EQ(status_of({.q = {0, -2, 0, 1},
                       .G = {{0, 0, 0, -1}, {1, -2, 0, 0}, {1, -1, 0, 0}, {-2, 2, 0, 0}},
                       .h = Row(4),
                       .A = {{0, 1, 3, 0}},
                       .b = {0}}),
            Status::unbounded);
}

TEST(QpProofs, APointFarAlongARayIsNotOptimal) {
  for (const Problem& problem :
       std::vector<Problem>{{.roots = {{2, 3, -2, 2}},
                             .q = {0, -2, 0, 0},
                             .G = {{0, -3, -3, 3}, {1, 0, 0, 1}},
                             .h = {0, 0},
                             .A = {{0, 0, 0, -2}},
                             .b = {0},
                             .lb = {-kInf, -kInf, -kInf, 0}},
                            {.roots = {{3, 0, -1, 0, 0}},
                             .q = {0, 1, 0, 0, 0},
                             .A = {{-2, 2, 1, 0, 0}},
                             .b = {0},
                             .lb = {-kInf, -kInf, -kInf, -kInf, 0}},
                            {.roots = {{0, 2, -2}}, .q = {0, 3, 0}, .G = {{1, -1, 0}}, .h = {-2}},
                            {.roots = {{3, 1, 2, 3, -1}},
                             .q = {0, -2, 3, 1, 2},
                             .lb = {3, -kInf, -3, -kInf, -kInf},
                             .ub = {4, 0, 0, -1, 0}},
                            {.roots = {{6, -2}}, .q = {59999, -20000}, .G = {{-3, 0}}, .h = {3}}}) {
    EXPECT_EQ(status_of(problem), Status::unbounded);
  }
}

TEST(QpProofs, APointSoFarOutThatRoundingHidesAContradictionIsNotFeasible) {
  // Three times the third row plus the fourth is 0 ≤ −1.
  EXPECT_EQ(status_of({.q = {0, 4, 4, 2, 0, 0},
                       .G = {{-1, -2, 4, -1, 0, 3},
                             {-4, 4, -4, 1, 0, 3},
                             {-1, 0, -3, 0, 0, -1},
                             {3, 0, 9, 0, 0, 3}},
                       .h = {-21, 8, 9, -28}}),
            Status::infeasible);
}

TEST(QpProofs, NoiseBesideANullDirectionIsNoRay) {
  const Problem problem{.roots = {{3, -3, 0, 0, 3, -1, -3}, {1, 0, 0, 0, 0, 0, 0}},
                        .q = {-1, 0, 0, 0, 0, 0, 0},
                        .G = {{1, 0, 3, 1, -2, -1, 0},
                              {0, -3, -3, 3, -2, 3, 1},
                              {-2, 0, 0, 2, 3, -2, 3},
                              {0, 0, -3, 1, -2, -2, 2}},
                        .h = {2, -4, -8, -2},
                        .A = {{0, 0, 0, 1, 0, 0, 0}},
                        .b = {-2}};
  // No point meets this tolerance, so both rays are looked for.
  EXPECT_NEAR(solver_for(problem, {.tol = 1e-300, .rtol = 0}).solve().objective, -0.5, 1e-9);
}

TEST(QpProofs, AVeryLargeAnswerIsNoRay) {
  EXPECT_TRUE(has_answer({.q = {1}, .G = {{-1e-6}}, .h = {-1e6}}, {1e12}, 1e-3));
  Problem doublings{.q = Row(41), .h = Row(40), .lb = Row(41), .ub = Row(41, kInf)};
  Row x{1};
  for (int k = 0; k < 40; ++k) {
    Row& row = doublings.G.emplace_back(41);
    row[k] = -2;
    row[k + 1] = 1;
    x.push_back(2 * x.back());
  }
  doublings.q[40] = -1;
  doublings.ub[0] = 1;
  EXPECT_TRUE(has_answer(doublings, x, 0.1));
}

TEST(QpProofs, OweNothingToTheUnitsOrMultipliersOfAnEarlierSolve) {
  QpSolver solver =
      solver_for({.q = {-2, -3, 1e-15, 0, -3e-15},
                  .G = {{-3, -2, 0, 0, 0}, {1, 1, 0, 0, 0}, {0, 0, 2, 2, 1}, {0, 0, 1, 1, 1}},
                  .h = {0, 1, 2e15, 1e15},
                  .lb = Row(5)});
  solver.solve();
  EXPECT_TRUE(near(solver.solve({.q = Row{-2, -3, 1, 0, -3}, .h = Row{0, 1, 0, 1}}).x,
                   {0, 1, 0, 0, 0}, 1e-9));

  solver = solver_for({.q = {-3, 1, 0, -3e-15, 2e-15, 2e-15},
                       .G = {{-2, -3, 1, 0, 0, 0},
                             {1, 1, 1, 0, 0, 0},
                             {0, 0, 0, 1, 2, -1},
                             {0, 0, 0, 1, -1, -2},
                             {0, 0, 0, -2, -2, 2},
                             {0, 0, 0, 1, 1, 1}},
                       .h = {3, 1, 0, 1e-15, 0, 1e-15},
                       .lb = Row(6)});
  solver.solve();
  EXPECT_NEAR(solver.solve({.q = Row{-3, 1, 0, -2, 2, 1}, .h = Row{3, 1, 0, 0, 0, 1}}).objective,
              -3.5, 1e-9);
}

TEST(QpConvexity, IsJudgedInAnyUnits) {
  const auto solve = [](const std::vector<Row>& P) {
    return solve_qp({.P = table(P).view(), .q = Row{1, -1}, .lb = Row{0, 0}, .ub = Row{1, 1}})
        .certificate;
  };
  EXPECT_TRUE(solve({{1e12, 1}, {1, 1e-12}}).convex);
  EXPECT_FALSE(solve({{1e12, 1}, {1, 0.999999e-12}}).convex);
  for (const auto& P : std::vector<std::vector<Row>>{
           {{1e6, 0}, {0, -1}}, {{1e12, 2}, {2, 1e-12}}, {{1, 1e-9}, {1e-9, 0}}})
    EXPECT_TRUE(contains(error_of([&] { solve(P); }), "not convex"));
}

}  // namespace
}  // namespace karush::test
