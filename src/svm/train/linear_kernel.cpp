#include "svm/train/linear_kernel.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/row_reader.h"
#include "solvers/decomposition/feasible.h"
#include "solvers/linear/low_rank_solver.h"
#include "solvers/linear/widest_margin.h"
#include "svm/formulations/options.h"
#include "svm/train/hard_margin.h"
#include "svm/train/linear_features.h"
#include "svm/train/low_rank_start.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

Solution solve_widest_margin(const Task& task, const LinearFeatures& features,
                             std::int64_t max_steps, ThreadPool& pool) {
  Solution contradiction{.point = {}, .witness = find_contradiction(task.dual)};
  if (!contradiction.witness.empty()) return contradiction;

  const auto [rows, dual] = features.copy();
  const std::vector<Variable>& variables = dual.variables;
  std::vector<Index> order = all_indices(variables.size());
  // A fold's held-out rows have no room between their bounds.
  std::erase_if(order, [&](Index i) { return variables[i].lower == variables[i].upper; });
  const auto negatives = std::stable_partition(order.begin(), order.end(),
                                               [&](Index i) { return variables[i].target > 0; });
  RowReader reader(rows.view());
  Eigen::MatrixXd points = Eigen::MatrixXd::Zero(rows.columns, order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    const SparseRow row = reader.read(variables[order[k]].row);
    for (std::size_t e = 0; e < row.size(); ++e) points(row.columns[e], k) = row.values[e];
  }
  // The classes may lie far from the centre of all the rows.
  points.colwise() -= Eigen::VectorXd(points.col(0));
  const WidestMargin margin =
      find_widest_margin(std::move(points), negatives - order.begin(), max_steps, pool.monitor());

  std::vector<double> beta(variables.size());
  for (std::size_t k = 0; k < order.size(); ++k) beta[order[k]] = margin.alpha[k];
  if (margin.status == Status::infeasible) return {.point = {}, .witness = std::move(beta)};
  for (const Index i : order) beta[i] *= variables[i].target;
  Solution solution = features.solution_at(std::move(beta), margin.w);
  solution.ending = margin.status;
  solution.steps = margin.steps;
  return solution;
}

/// The first polished iterate that is optimal, or else the one with the least duality gap.
Solution solve_by_interior_point(const Task& task, const LinearFeatures& features,
                                 const SvmOptions& options, std::int64_t max_steps,
                                 ThreadPool& pool) {
  Solution best;
  double least_gap = kNaN;
  const auto accept = [&](std::vector<double> beta, const Eigen::VectorXd& w) {
    Solution solution = features.solution_at(make_feasible(task.dual, std::move(beta)), w);
    const Certificate certificate = certify(task, solution, options);
    const double gap = std::abs(certificate.duality_gap);
    const bool optimal = certificate.status == Status::optimal;
    if (optimal || gap < least_gap || std::isnan(least_gap)) {
      best = std::move(solution);
      least_gap = gap;
    }
    return optimal;
  };
  const auto [rows, dual] = features.copy();
  const std::int64_t steps = solve_low_rank(dual, rows.view(), max_steps, pool, accept);
  best.steps = steps;
  if (steps == max_steps) best.ending = Status::iteration_limit;
  if (pool.monitor().stopped()) best.ending = pool.monitor().reason();
  return best;
}

}  // namespace

Solution solve_linear_kernel(const Task& task, const Gram& gram, const SvmOptions& options,
                             const DualPoint& start, ThreadPool& pool, Pass precision) {
  const EncodedRows<double>& points = *gram.linear_points();
  const LinearFeatures features(task.dual, points);
  const std::size_t n = task.rows.size();
  const std::size_t d = features.columns();
  const std::int64_t max_steps = options.max_iter < 0 ? INT64_MAX : options.max_iter;
  // The active-set method holds the rows dense, and its time grows with the cube of their width.
  if (is_hard_margin(options) && d <= 1000 && (d <= 100 || n * d <= 50'000'000)) {
    return solve_widest_margin(task, features, max_steps, pool);
  }

  const bool has_fallback = has_finite_bounds(task.dual) && d <= kMaxLowRank;
  SvmOptions limited = options;
  if (has_fallback) {
    limited.max_iter =
        std::min(max_steps, steps_worth_low_rank_solve(n, d, points.encoding()->work));
  }
  Solution first = solve_by_decomposition(task, gram, limited, start, pool, precision);
  if (!first.witness.empty() || !first.point.complete) return first;
  Solution solution = features.solution_at(first.point.beta, features.combine(first.point.beta));
  solution.ending = first.ending;
  if (has_fallback && first.steps < max_steps && !pool.monitor().stopped() &&
      certify(task, solution, options).status != Status::optimal) {
    solution = solve_by_interior_point(task, features, options, max_steps - first.steps, pool);
  }
  solution.steps += first.steps;
  return solution;
}

}  // namespace karush
