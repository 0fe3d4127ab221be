#include "svm/train/low_rank_start.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "certify/svm_certificate.h"
#include "data/column_table.h"
#include "solvers/linear/low_rank_solver.h"

namespace karush {
namespace {

using KernelFactor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::VectorXd kernel_diagonal(const Gram& gram, std::span<const Index> rows, ThreadPool& pool) {
  constexpr std::size_t kWidth = simd::kPanelWidth<double>;
  Buffer<double> tile(kWidth * kWidth);
  Eigen::VectorXd diagonal(rows.size());
  for (std::size_t first = 0; first < rows.size(); first += kWidth) {
    const std::size_t count = std::min(kWidth, rows.size() - first);
    gram.fill(rows.subspan(first, count), simd::Block<double>{tile.data(), count, kWidth, kWidth},
              pool);
    for (std::size_t i = 0; i < count; ++i) diagonal[first + i] = tile[i * (kWidth + 1)];
  }
  return diagonal;
}

/// Cholesky's method with pivoting, until only rounding is left of each diagonal entry.
std::optional<KernelFactor> factorise_kernel(const Gram& gram, std::span<const Index> rows,
                                             Eigen::Index max_rank, ThreadPool& pool) {
  Eigen::VectorXd remainder = kernel_diagonal(gram, rows, pool);
  Eigen::ArrayXd rounding(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rounding[i] = 32 * kEpsilon<double> * std::pow(gram.magnitude(rows[i]), 2);
  }
  Eigen::MatrixXd factor(rows.size(), max_rank);
  for (Eigen::Index rank = 0; !pool.monitor().stopped(); ++rank) {
    if ((remainder.array() < -1e4 * rounding).any()) break;
    Eigen::Index pivot = 0;
    const double largest = (remainder.array() > rounding).select(remainder, 0).maxCoeff(&pivot);
    if (largest == 0)
      return rank > 0 ? std::optional(KernelFactor(factor.leftCols(rank))) : std::nullopt;
    if (rank == max_rank) break;
    auto column = factor.col(rank).setZero();
    gram.add_sums(Pass::float64, {.rows = {rows[pivot]}, .coefficients = {1}}, rows,
                  {column.data(), rows.size()}, pool);
    column.noalias() -= factor.leftCols(rank) * factor.row(pivot).head(rank).transpose();
    column /= std::sqrt(largest);
    remainder -= column.cwiseAbs2();
    remainder[pivot] = 0;
  }
  return std::nullopt;
}

}  // namespace

bool has_finite_bounds(const Dual& dual) {
  return std::ranges::all_of(dual.variables, [](const Variable& variable) {
    return std::isfinite(variable.upper - variable.lower);
  });
}

std::optional<LowRankStart> find_low_rank_start(const Task& task, const Gram& gram,
                                                const SvmOptions& options, std::int64_t budget,
                                                ThreadPool& pool) {
  if (options.max_iter >= 0 && options.max_iter <= budget) return std::nullopt;
  if (!has_finite_bounds(task.dual)) return std::nullopt;
  Dual dual = task.dual;
  ColumnTable numbers(dual.variables.size());
  std::vector<Index> rows;
  for (Variable& variable : dual.variables) {
    const Index number = numbers.add(variable.row);
    rows.resize(numbers.size(), variable.row);
    variable.row = number;
  }
  // The factor is held three times over, within the memory for kernel values.
  const double fits_cache = options.cache_size * 1e6 / (3.0 * sizeof(double) * rows.size());
  auto rank =
      static_cast<std::size_t>(std::min<double>(fits_cache, std::min(rows.size(), kMaxLowRank)));
  while (rank > 0 && steps_worth_low_rank_solve(rows.size(), rank, rank) > budget)
    rank = rank * 7 / 8;
  const std::optional<KernelFactor> factor = factorise_kernel(gram, rows, rank, pool);
  if (!factor) return std::nullopt;

  LowRankStart start;
  double least_violation = kInfinity;
  const auto accept = [&](std::vector<double> beta, const Eigen::VectorXd& w) {
    const Eigen::VectorXd outputs = *factor * w;
    Solution solution{.point = {.beta = std::move(beta)}};
    for (const Variable& variable : dual.variables)
      solution.point.outputs.push_back(outputs[variable.row]);
    solution.biases = best_biases(dual, solution.point);
    const Certificate certificate = certify(task, solution, options);
    if (start.beta.empty() || certificate.kkt_violation < least_violation) {
      least_violation = certificate.kkt_violation;
      start.beta = std::move(solution.point.beta);
    }
    return certificate.status == Status::optimal;
  };
  const std::span values(factor->data(), factor->size());
  start.steps =
      solve_low_rank(dual, MatrixView::dense(values, rows.size(), factor->cols()),
                     options.max_iter < 0 ? INT64_MAX : options.max_iter - budget, pool, accept);
  if (pool.monitor().stopped()) return std::nullopt;
  return start;
}

}  // namespace karush
