#include "solvers/linear/newton_system.h"

#include <Eigen/Cholesky>
#include <optional>
#include <utility>

#include "solvers/linear/outer_products.h"

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The system with the bias eliminated, which centres the rows on their weighted mean μ:
/// H = I + Σ curvature · (x − μ)(x − μ)ᵀ.
struct Centred {
  CurvedRows& curved;
  /// Σ curvature, or 0 if there is no bias.
  double total;
  VectorXd mean;

  [[nodiscard]] VectorXd diagonal() const {
    const VectorXd squares = curved.squares();
    return (squares - total * mean.cwiseAbs2()).cwiseMax(1e-12 * squares).array() + 1;
  }
};

std::optional<VectorXd> solve_directly(const Centred& system, const VectorXd& right) {
  const Eigen::Index d = right.size();
  MatrixXd matrix = system.curved.outer_products();
  matrix.diagonal() = matrix.diagonal() * (1 + 1e-14) + VectorXd::Ones(d);
  matrix.selfadjointView<Eigen::Upper>().rankUpdate(system.mean, -system.total);
  const Eigen::LLT<MatrixXd, Eigen::Upper> factor(matrix);
  return factor.info() == Eigen::Success ? std::optional<VectorXd>(factor.solve(right))
                                         : std::nullopt;
}

/// Scales down the columns whose diagonal is over `multiple` times the median. Jacobi's
/// preconditioner would scatter the many eigenvalues that are 1.
VectorXd precondition(const VectorXd& diagonal, double multiple) {
  const Eigen::Index stride = 1 + diagonal.size() / 50'000;  // A sample's median will do.
  std::vector<double> used;
  for (Eigen::Index j = 0; j < diagonal.size(); j += stride) {
    if (diagonal[j] > 1) used.push_back(diagonal[j]);
  }
  if (used.empty()) return VectorXd::Ones(diagonal.size());
  return (multiple * median(std::move(used)) / diagonal.array()).min(1.0);
}

VectorXd solve_iteratively(const Centred& system, VectorXd residual, double multiple,
                           double accuracy, const Monitor& monitor) {
  constexpr int kMostSteps = 500;
  const VectorXd scales = precondition(system.diagonal(), multiple);
  VectorXd solution = zero_vector(residual.size());
  VectorXd direction = zero_vector(residual.size());
  direction = scales.cwiseProduct(residual);
  double size = residual.dot(direction);
  const double goal = accuracy * accuracy * size;
  for (int step = 0; step < kMostSteps && size > goal && !monitor.stopped(); ++step) {
    const VectorXd product = system.curved.multiply(direction, system.mean);
    const double length = size / direction.dot(product);
    if (!(length > 0)) break;
    solution += length * direction;
    residual -= length * product;
    const double next_size = residual.cwiseAbs2().dot(scales);
    direction =
        scales.cwiseProduct(residual) + next_size / std::exchange(size, next_size) * direction;
  }
  return solution;
}

/// H is the identity on the columns that no curved row has, so the steps can leave them out.
VectorXd solve_on_used_columns(const Centred& system, VectorXd right, double multiple,
                               double accuracy, const Monitor& monitor) {
  const std::vector<Index> used = system.curved.narrow();
  const Centred narrow{.curved = system.curved, .total = system.total, .mean = system.mean(used)};
  right(used) = solve_iteratively(narrow, right(used), multiple, accuracy, monitor);
  return right;
}

}  // namespace

VectorXd solve_newton_system(const LinearSummary& problem, CurvedRows& curved,
                             const VectorXd& right, double accuracy, const Monitor& monitor) {
  constexpr Eigen::Index kWidestDirect = 2000;
  constexpr double kUsualSteps = 60;
  const Eigen::Index d = problem.columns;
  Centred system{.curved = curved, .total = 0, .mean = zero_vector(d)};
  if (problem.has_bias && curved.size() > 0) {
    system.total = curved.add_rows(system.mean);
    system.mean /= system.total;
  }
  const VectorXd reduced = right.head(d) - right[d] * system.mean;

  const auto count = static_cast<double>(curved.size());
  const double entries = static_cast<double>(problem.non_zeros) / static_cast<double>(problem.rows);
  const double forming = count * outer_product_work(entries, d);
  const bool direct = d <= kWidestDirect && forming + std::pow(d, 3) / 24 <
                                                1e6 + kUsualSteps * 4 * (count * entries + 3 * d);
  std::optional<VectorXd> w = direct ? solve_directly(system, reduced) : std::nullopt;
  // Scaling many columns shortens the solve, unless a narrow band leaves fewer curved rows than
  // columns. Then only those that dwarf the others are scaled.
  const double multiple = problem.squared || count >= d ? 1 : 1000;
  const bool few_rows = count * entries < 4.0 * d;
  if (!w)
    w = (few_rows ? solve_on_used_columns : solve_iteratively)(system, reduced, multiple, accuracy,
                                                               monitor);

  // With no curved row the loss is linear in the bias, and the line search sets the length.
  VectorXd step = zero_vector(d + 1);
  step << *w, system.total > 0 ? right[d] / system.total - system.mean.dot(*w) : right[d];
  return step;
}

}  // namespace karush
