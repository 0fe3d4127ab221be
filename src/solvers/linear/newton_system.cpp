#include "solvers/linear/newton_system.h"

#include <Eigen/Cholesky>
#include <iterator>
#include <optional>
#include <utility>

#include "data/used_columns.h"
#include "solvers/linear/outer_products.h"

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The system with the bias eliminated, which centres the rows on their weighted mean μ:
/// H = I + Σ curvature · (x − μ)(x − μ)ᵀ.
struct Centred {
  const RowProducts& data;
  const CurvedRows& curved;
  /// Σ curvature, or 0 if there is no bias.
  double total;
  VectorXd mean;

  [[nodiscard]] VectorXd multiply(const VectorXd& v, ThreadPool& pool) const {
    const auto size = std::ssize(curved.rows);
    VectorXd values(size);
    data.multiply(curved.rows, v.data(), values.data(), pool);
    values = (values.array() - mean.dot(v)) * VectorXd::Map(curved.curvatures.data(), size).array();
    VectorXd product = v - values.sum() * mean;
    data.add_rows(curved.rows, values.data(), product.data());
    return product;
  }

  [[nodiscard]] VectorXd diagonal() const {
    VectorXd squares = VectorXd::Zero(mean.size());
    RowReader reader(data.matrix());
    for (std::size_t k = 0; k < curved.rows.size(); ++k) {
      const SparseRow row = reader.read(curved.rows[k]);
      for (std::size_t e = 0; e < row.size(); ++e) {
        squares[row.columns[e]] += curved.curvatures[k] * row.values[e] * row.values[e];
      }
    }
    return (squares - total * mean.cwiseAbs2()).cwiseMax(1e-12 * squares).array() + 1;
  }
};

std::optional<VectorXd> solve_directly(const Centred& system, const VectorXd& right,
                                       ThreadPool& pool) {
  const Eigen::Index d = right.size();
  MatrixXd matrix =
      sum_outer_products(system.data, system.curved.rows, system.curved.curvatures, pool);
  matrix.diagonal() = matrix.diagonal() * (1 + 1e-14) + VectorXd::Ones(d);
  matrix.selfadjointView<Eigen::Upper>().rankUpdate(system.mean, -system.total);
  const Eigen::LLT<MatrixXd, Eigen::Upper> factor(matrix);
  return factor.info() == Eigen::Success ? std::optional<VectorXd>(factor.solve(right))
                                         : std::nullopt;
}

/// Scales down only the columns that dwarf the others. Jacobi's preconditioner would scatter the
/// many eigenvalues that are 1.
VectorXd precondition(const VectorXd& diagonal) {
  std::vector<double> used;
  std::ranges::copy_if(diagonal, std::back_inserter(used), [](double value) { return value > 1; });
  if (used.empty()) return VectorXd::Ones(diagonal.size());
  return (1000 * median(std::move(used)) / diagonal.array()).min(1.0);
}

VectorXd solve_iteratively(const Centred& system, VectorXd residual, double accuracy,
                           ThreadPool& pool) {
  constexpr int kMostSteps = 500;
  const VectorXd scales = precondition(system.diagonal());
  VectorXd solution = VectorXd::Zero(residual.size());
  VectorXd direction = scales.cwiseProduct(residual);
  double size = residual.dot(direction);
  const double goal = accuracy * accuracy * size;
  for (int step = 0; step < kMostSteps && size > goal && !pool.monitor().stopped(); ++step) {
    const VectorXd product = system.multiply(direction, pool);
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
VectorXd solve_on_used_columns(const Centred& system, VectorXd right, double accuracy,
                               ThreadPool& pool) {
  SparseMatrix rows = copy_rows(system.data.matrix(), system.curved.rows);
  const std::vector<Index> used = used_columns(rows.view());
  rows = narrowed(std::move(rows), used);
  const RowProducts data(rows.view(), pool);
  const CurvedRows curved{.rows = all_indices(rows.rows()), .curvatures = system.curved.curvatures};
  const Centred narrow{
      .data = data, .curved = curved, .total = system.total, .mean = system.mean(used)};
  right(used) = solve_iteratively(narrow, right(used), accuracy, pool);
  return right;
}

}  // namespace

VectorXd solve_newton_system(const LinearProblem& problem, const CurvedRows& curved,
                             const VectorXd& right, double accuracy, ThreadPool& pool) {
  constexpr Eigen::Index kWidestDirect = 2000;
  constexpr double kUsualSteps = 60;
  const Eigen::Index d = problem.columns();
  Centred system{.data = problem.data, .curved = curved, .total = 0, .mean = VectorXd::Zero(d)};
  if (problem.has_bias && !curved.rows.empty()) {
    system.total = std::accumulate(curved.curvatures.begin(), curved.curvatures.end(), 0.0);
    problem.data.add_rows(curved.rows, curved.curvatures.data(), system.mean.data());
    system.mean /= system.total;
  }
  const VectorXd reduced = right.head(d) - right[d] * system.mean;

  const auto count = static_cast<double>(curved.rows.size());
  const double entries = problem.data.row_entries();
  const double forming = count * outer_product_work(entries, d);
  const bool direct = d <= kWidestDirect && forming + std::pow(d, 3) / 24 <
                                                1e6 + kUsualSteps * 4 * (count * entries + 3 * d);
  std::optional<VectorXd> w = direct ? solve_directly(system, reduced, pool) : std::nullopt;
  const bool few_rows = count * entries < 4.0 * d;
  if (!w)
    w = (few_rows ? solve_on_used_columns : solve_iteratively)(system, reduced, accuracy, pool);

  // With no curved row the loss is linear in the bias, and the line search sets the length.
  VectorXd step(d + 1);
  step << *w, system.total > 0 ? right[d] / system.total - system.mean.dot(*w) : right[d];
  return step;
}

}  // namespace karush
