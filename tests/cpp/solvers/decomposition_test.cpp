#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "support.h"

namespace karush::test {
namespace {

// A term on the diagonal is the same as an orthogonal column for each row.
TEST(Decomposition, ADiagonalTermActsAsPartOfTheKernel) {
  const Table data = clouds(400, 3, 2, 1);
  const std::size_t n = data.size();
  Table widened{.columns = 3 + n, .values = std::vector<double>(n * (3 + n))};
  Dual plain;
  for (Index i = 0; i < n; ++i) {
    std::ranges::copy(data.row(i), &widened.values[i * (3 + n)]);
    widened.values[i * (3 + n) + 3 + i] = 0.5;
    const double y = 2 * data.labels[i] - 1;
    plain.variables.push_back(
        {.row = i, .target = y, .lower = y > 0 ? 0 : -kInfinity, .upper = y > 0 ? kInfinity : 0});
  }
  Dual with_diagonal = plain;
  for (Variable& variable : with_diagonal.variables) variable.diagonal = 0.25;

  const Control control;
  ThreadPool pool(control);
  const auto solve = [&](const Dual& dual, const Table& rows) {
    const auto gram =
        make_gram(rows.view(), all_indices(n), {.type = KernelType::linear}, {}, pool);
    LocalSolve local(dual, *gram, {}, {}, pool);
    EXPECT_EQ(local.solve(1e-8), Status::optimal);
    return local.point();
  };
  const DualPoint point = solve(with_diagonal, data);
  EXPECT_TRUE(near(point.beta, solve(plain, widened).beta, 1e-6));
  const Certificate certificate =
      certify(with_diagonal, point, best_biases(with_diagonal, point), 1e-8, Status::not_optimal);
  EXPECT_EQ(certificate.status, Status::optimal);
  EXPECT_NEAR(certificate.duality_gap, 0, 1e-6);
}

}  // namespace
}  // namespace karush::test
