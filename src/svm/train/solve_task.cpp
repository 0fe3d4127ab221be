#include "svm/train/solve_task.h"

#include <algorithm>

#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "svm/formulations/options.h"
#include "svm/train/hard_margin.h"
#include "svm/train/linear_kernel.h"

namespace karush {

SolverLimits limits_of(const SvmOptions& options) {
  SolverLimits limits{.cache_bytes = options.cache_size * 1e6, .shrinking = options.shrinking};
  if (options.max_iter >= 0) limits.max_steps = options.max_iter;
  return limits;
}

Solution solve_by_decomposition(const Task& task, const Gram& gram, const SvmOptions& options,
                                const DualPoint& start, ThreadPool& pool, Pass precision) {
  if (is_hard_margin(options)) return solve_hard_margin(task, gram, options, start, pool);
  LocalSolve solve(task.dual, gram, start, limits_of(options), pool, precision);
  Solution solution;
  // ν-SVC's tolerance depends on its margin ρ, which is known only near the optimum.
  for (double tolerance = options.tol;;) {
    solution.ending = solve.solve(tolerance);
    solution.point = solve.point();
    solution.biases = best_biases(task.dual, solution.point);
    const double needed = dual_tolerance(task, solution.biases, options);
    if (solution.ending != Status::optimal) break;
    if (needed > 0 && solve.violation() + solution.point.rounding <= needed) break;
    tolerance = std::min(tolerance / 2, std::max(0.8 * needed, solve.violation() / 100));
    if (tolerance == 0 && solve.violation() == 0) break;
  }
  solution.steps = solve.steps();
  return solution;
}

Solution solve_task(const Task& task, const Gram& gram, const SvmOptions& options,
                    const DualPoint& start, ThreadPool& pool, Pass precision) {
  const auto solve = gram.linear_points() != nullptr ? solve_linear_kernel : solve_by_decomposition;
  Solution solution = solve(task, gram, options, start, pool, precision);
  if (solution.witness.empty() && solution.point.complete) {
    const double leeway = dual_tolerance(task, solution.biases, options) -
                          certify(task, solution, options).kkt_violation - solution.point.rounding;
    definition_of(options.formulation).adjust(solution.biases, task.dual, solution.point, leeway);
  }
  return solution;
}

}  // namespace karush
