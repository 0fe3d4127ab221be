#include "solvers/linear/linear_solver.h"

#include <utility>

#include "solvers/linear/local_sums.h"
#include "solvers/linear/methods.h"

namespace karush {

LinearPoint origin_of(const LinearSummary& problem) {
  return {.w = Eigen::VectorXd::Zero(problem.columns),
          .bias = problem.has_bias ? problem.usual_targets.middle() : 0,
          .beta = {}};
}

LinearSolution solve_by_newton(RowSums& rows, const LinearPoint& start, double tolerance,
                               std::int64_t max_steps, Monitor& monitor) {
  StoppingRule rule(rows, tolerance, max_steps, monitor);
  return solve_by_augmented_lagrangian(rows, start, rule, monitor);
}

LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            int ascent_passes, ThreadPool& pool, std::optional<LinearPoint> start) {
  LocalSums rows(problem, pool);
  StoppingRule rule(rows, tolerance, max_steps, pool.monitor());
  const bool resumes = start.has_value();
  LinearPoint point = resumes ? std::move(*start) : origin_of(rows.summary());
  point.beta.resize(problem.size());
  point.bias = problem.has_bias ? point.bias + problem.value_at_centres(point.w) : 0;

  if (problem.l1) return solve_by_proximal_newton(problem, point, rule, pool);
  if (ascent_passes > 0) {
    if (resumes) {  // The ascent rebuilds w from β, which may be worse than the given w.
      if (pool.monitor().stopped()) return rule.give_up(point, pool.monitor().reason());
      if (auto solution = rule.accept(point)) return std::move(*solution);
    }
    if (auto solution = solve_by_dual_ascent(problem, point, ascent_passes, rule, pool))
      return std::move(*solution);
  }
  return solve_by_augmented_lagrangian(rows, std::move(point), rule, pool.monitor());
}

}  // namespace karush
