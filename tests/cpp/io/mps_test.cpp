#include <sstream>

#include "support.h"

namespace karush::test {
namespace {

MpsProblem parse_mps(const std::string& content) {
  std::istringstream stream(content);
  return read_mps(stream, "in.mps");
}

TEST(Mps, AMaximisationKeepsItsNamesAndMultipliers) {
  const MpsProblem problem = parse_mps(
      "NAME plan\nOBJSENSE\n MAX\nROWS\n N profit\n L wood\n L hours\nCOLUMNS\n"
      " chairs profit 3 wood 1\n chairs hours 2\n tables profit 5 wood 3\n tables hours 1\n"
      "RHS\n limit wood 9 hours 8\nENDATA\n");
  const QpSolution solution = solve_qp(problem.qp());
  EXPECT_EQ(problem.variable_names, (std::vector<std::string>{"chairs", "tables"}));
  EXPECT_NEAR(problem.sense * solution.objective, 19, 1e-12);
  EXPECT_TRUE(near(problem.row_values(solution.x), {9, 8}, 1e-12));
  EXPECT_TRUE(near(problem.row_multipliers(solution), {1.4, 0.8}, 1e-12));
}

TEST(Mps, RangesBoundsAndAQuadraticObjective) {
  // Minimise (x − 5)² + y² with 1 ≤ x + y ≤ 3, x ≤ 3.5 and y free.
  const MpsProblem problem = parse_mps(
      "ROWS\n N cost\n G sum\nCOLUMNS\n x cost -10 sum 1\n y sum 1\nRHS\n r sum 1 cost -25\n"
      "RANGES\n r sum 2\nBOUNDS\n UP b x 3.5\n FR b y\nQUADOBJ\n x x 2\n y y 2\nENDATA\n");
  const QpSolution solution = solve_qp(problem.qp());
  EXPECT_TRUE(near(solution.x, {3.5, -0.5}, 1e-12));
  EXPECT_NEAR(solution.objective + problem.constant, 2.5, 1e-12);
}

TEST(Mps, AnErrorNamesTheLine) {
  EXPECT_TRUE(contains(error_of([] { parse_mps("ROWS\n N cost\nCOLUMNS\n x other 1\nENDATA\n"); }),
                       "in.mps, line 4"));
}

}  // namespace
}  // namespace karush::test
