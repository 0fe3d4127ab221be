#include "svm/train/rescue.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "solvers/low_rank/interior_point.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/sparse_lines.h"
#include "svm/train/starts.h"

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
  // In units of ε·K(x, x): the rounding in a diagonal entry, and the multiple of it below 0 that
  // shows an indefinite matrix.
  constexpr double kRounding = 32;
  constexpr double kIndefinite = 1e4;
  Eigen::VectorXd remainder = kernel_diagonal(gram, rows, pool);
  Eigen::ArrayXd rounding(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rounding[i] = kRounding * kEpsilon<double> * std::pow(gram.magnitude(rows[i]), 2);
  }
  Eigen::MatrixXd factor(rows.size(), max_rank);
  for (Eigen::Index rank = 0; !pool.monitor().stopped(); ++rank) {
    if ((remainder.array() < -kIndefinite * rounding).any()) break;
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

/// `dual` is the task's, with each variable's row of `rows`. `solution_at(β, w)` makes a
/// `Solution`.
Solution solve_on_rows(const Task& task, const Dual& dual, const MatrixView& rows,
                       const SvmOptions& options, std::int64_t max_steps, ThreadPool& pool,
                       const auto& solution_at) {
  constexpr std::int64_t kMostSteps = 200;
  constexpr int kMostPolishes = 30;
  constexpr double kGapToPolish = 1e-7;
  const MergedDual merged(dual);
  const RowProducts data(rows, pool);
  LowRankInteriorPoint method(merged.dual(), data, pool);
  Monitor& monitor = pool.monitor();
  Solution best;
  double least_gap = kNaN;
  std::int64_t steps = 0;
  for (int polishes = 0; polishes < kMostPolishes;) {
    const bool moved = method.step();
    monitor.record(1, method.relative_gap(), kGapToPolish);
    monitor.poll();
    const bool last = ++steps >= std::min(max_steps, kMostSteps) || !moved || monitor.stopped();
    if (!last && method.relative_gap() > kGapToPolish) continue;

    ++polishes;
    const auto [w, beta] = method.polish();
    Solution solution =
        solution_at(make_feasible(dual, merged.split({.beta = beta, .outputs = beta}).beta), w);
    const Certificate certificate = certify(task, solution, options);
    const bool optimal = certificate.status == Status::optimal;
    if (optimal || std::abs(certificate.duality_gap) < least_gap || std::isnan(least_gap)) {
      best = std::move(solution);
      least_gap = std::abs(certificate.duality_gap);
    }
    if (optimal || last) break;
  }
  best.steps = steps;
  best.was_rescued = true;
  if (steps == max_steps) best.ending = Status::iteration_limit;
  if (monitor.stopped()) best.ending = monitor.reason();
  return best;
}

/// The hard margin of the chosen variables' rows, in w and then b.
QpOutcome solve_primal(const Dual& dual, const SparseMatrix& rows, std::span<const Index> chosen,
                       std::int64_t max_steps, ThreadPool& pool) {
  const auto d = static_cast<Eigen::Index>(rows.columns);
  RowBuilder constraints;
  RowReader reader(rows.view());
  for (const Index i : chosen) {
    const double y = dual.variables[i].target;
    const SparseRow row = reader.read(dual.variables[i].row);
    for (std::size_t k = 0; k < row.size(); ++k)
      constraints.add(row.columns[k], -y * row.values[k]);
    constraints.add_bound(d, -y, -1);
  }
  Sparse curvature(d + 1, d + 1);
  for (Eigen::Index j = 0; j < d; ++j) curvature.insert(j, j) = 1;
  curvature.makeCompressed();
  // The tolerance is relative alone, as w has the inverse of the columns' units.
  const QpOptions options{.tol = 0, .max_iter = std::min(QpOptions{}.max_iter, max_steps)};
  QpWorkspace workspace;
  return solve_and_refine(constraints.finish(curvature, Vector::Zero(d + 1), 0), std::nullopt,
                          options, workspace, pool);
}

}  // namespace

Solution rescue_as_qp(Solution solution, const LinearFeatures& features, std::int64_t max_steps,
                      ThreadPool& pool) {
  const auto [rows, dual] = features.copy();
  solution.steps = 0;
  // Few rows matter, so the QP has those near the margin, and gets more while others violate it.
  std::vector<Index> chosen;
  for (std::size_t count = 4 * (rows.columns + 1);; count += count / 4) {
    const std::vector<Index> earlier = std::exchange(chosen, {});
    std::ranges::set_union(earlier, nearest_to_margin(dual, solution, count),
                           std::back_inserter(chosen));
    const QpOutcome outcome = solve_primal(dual, rows, chosen, max_steps - solution.steps, pool);
    const Status status = outcome.certificate.status;
    std::vector<double> alpha(dual.variables.size());
    Vector::Map(alpha.data(), std::ssize(alpha))(chosen) =
        outcome.point.v * (status == Status::infeasible ? 2 / outcome.point.v.sum() : 1);
    if (status == Status::infeasible) return {.point = {}, .witness = std::move(alpha)};
    for (std::size_t i = 0; i < alpha.size(); ++i) alpha[i] *= dual.variables[i].target;
    const std::int64_t steps = solution.steps + outcome.certificate.iterations;
    solution = features.solution_at(make_feasible(dual, std::move(alpha)),
                                    outcome.point.x.head(rows.columns));
    solution.ending = status;
    solution.steps = steps;
    solution.was_rescued = true;
    const bool holds =
        certify(dual, solution.point, solution.biases, kLinearMarginAim, Status::not_optimal)
            .status == Status::optimal;
    if (holds || chosen.size() == dual.variables.size() || steps >= max_steps ||
        pool.monitor().stopped())
      return solution;
  }
}

Solution rescue_on_columns(const Task& task, const LinearFeatures& features,
                           const SvmOptions& options, std::int64_t max_steps, ThreadPool& pool) {
  const auto [rows, dual] = features.copy();
  return solve_on_rows(task, dual, rows.view(), options, max_steps, pool,
                       [&](std::vector<double> beta, const Eigen::VectorXd& w) {
                         return features.solution_at(std::move(beta), w);
                       });
}

std::optional<Solution> rescue_on_factor(const Task& task, const Gram& gram,
                                         const SvmOptions& options, std::size_t max_rank,
                                         std::int64_t max_steps, ThreadPool& pool) {
  const std::vector<Index> points = distinct_points_of(task);
  const std::optional<KernelFactor> factor = factorise_kernel(gram, points, max_rank, pool);
  if (!factor) return std::nullopt;
  Dual dual = task.dual;
  const ColumnTable numbers(points);
  for (Variable& variable : dual.variables) variable.row = numbers.find(variable.row);
  const auto solution_at = [&](std::vector<double> beta, const Eigen::VectorXd& w) {
    const Eigen::VectorXd outputs = *factor * w;
    Solution solution{.point = {.beta = std::move(beta)}};
    for (const Variable& variable : dual.variables)
      solution.point.outputs.push_back(outputs[variable.row]);
    solution.biases = best_biases(dual, solution.point);
    return solution;
  };
  const auto rows =
      MatrixView::dense(std::span(factor->data(), factor->size()), points.size(), factor->cols());
  return solve_on_rows(task, dual, rows, options, max_steps, pool, solution_at);
}

}  // namespace karush
