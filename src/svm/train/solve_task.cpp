#include "svm/train/solve_task.h"

#include <algorithm>

#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "svm/formulations/options.h"
#include "svm/train/hard_margin.h"
#include "svm/train/linear_kernel.h"
#include "svm/train/low_rank_start.h"
#include "svm/train/sample_start.h"

namespace karush {
namespace {

/// Solves to the formulation's tolerance. ν-SVC's depends on its margin ρ, which is known only near
/// the optimum.
Solution run_until(std::int64_t last_step, LocalSolve& solve, const Task& task,
                   const SvmOptions& options) {
  Solution solution;
  double tolerance = options.tol * std::min(task.unit, 1.0);
  for (int attempt = 0; attempt < kMostTolerances; ++attempt) {
    solution.ending = solve.solve(tolerance, last_step);
    solution.point = solve.point();
    solution.biases = best_biases(task.dual, solution.point);
    const double needed = dual_tolerance(task, solution.biases, options);
    if (solution.ending != Status::optimal) break;
    if (needed > 0 && solve.violation() + solution.point.rounding <= needed) break;

    tolerance = std::min(tolerance / 2, std::max(0.8 * needed, solve.violation() / 100));
  }
  solution.steps = solve.steps();
  return solution;
}

/// If no variable is inside its bounds by more than rounding, the bias is the middle of an
/// interval. One that rounding has left just inside would hold the bias at an end of it.
void snap_if_none_is_free(Solution& solution, const Task& task, const Gram& gram,
                          const SvmOptions& options, ThreadPool& pool) {
  std::vector<double> beta = solution.point.beta;
  const double largest = std::abs(std::ranges::max(beta, {}, [](double b) { return std::abs(b); }));
  std::array<bool, kMaxGroups> has_free{};
  for (const bool snap : {false, true}) {
    for (std::size_t i = 0; i < beta.size(); ++i) {
      const Variable& v = task.dual.variables[i];
      const double bound = beta[i] - v.lower < v.upper - beta[i] ? v.lower : v.upper;
      has_free[v.group] |= std::abs(beta[i] - bound) > 1e-9 * std::min(v.upper - v.lower, largest);
      if (snap && !has_free[v.group]) beta[i] = bound;
    }
  }
  if (beta == solution.point.beta) return;
  Solution snapped{.point = evaluate(task.dual, std::move(beta), gram, pool),
                   .ending = solution.ending,
                   .steps = solution.steps};
  snapped.biases = best_biases(task.dual, snapped.point);
  if (certify(task, snapped, options).status == Status::optimal) solution = std::move(snapped);
}

Solution solve_by_method(const Task& task, const Gram& gram, const SvmOptions& options,
                         const DualPoint& start, ThreadPool& pool, Pass precision) {
  const auto solve = gram.linear_points() != nullptr ? solve_linear_kernel : solve_by_decomposition;
  return solve(task, gram, options, start, pool, precision);
}

/// Goes on from an optimal solution to that of the formulation's tilted dual, if it has one. The
/// tilt and that solve's tolerance add up to less than the task's tolerance.
void prefer_tilted(Solution& solution, const Task& task, const Gram& gram,
                   const SvmOptions& options, ThreadPool& pool, Pass precision) {
  constexpr double kDepthShare = 0.6;
  constexpr double kToleranceShare = 0.3;
  const double depth = kDepthShare * dual_tolerance(task, solution.biases, options);
  std::optional<Dual> dual =
      definition_of(options.formulation).tilt(task.dual, solution.point.beta, depth);
  if (!dual || certify(task, solution, options).status != Status::optimal) return;
  SvmOptions tighter = options;
  tighter.tol *= kToleranceShare;
  if (options.max_iter >= 0) tighter.max_iter -= solution.steps;
  Solution tilted = solve_by_method({std::move(*dual), task.rows, task.unit}, gram, tighter,
                                    {.beta = solution.point.beta}, pool, precision);
  tilted.steps += solution.steps;
  if (certify(task, tilted, options).status == Status::optimal) solution = std::move(tilted);
  solution.is_unfinished = pool.monitor().stopped();
}

}  // namespace

DualPoint evaluate(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool) {
  LocalState state(dual, std::move(beta), gram, pool);
  state.reconstruct_gradient();
  return state.point();
}

SolverLimits limits_of(const SvmOptions& options) {
  SolverLimits limits{.cache_bytes = options.cache_size * 1e6, .shrinking = options.shrinking};
  if (options.max_iter >= 0) limits.max_steps = options.max_iter;
  return limits;
}

Solution solve_by_decomposition(const Task& task, const Gram& gram, const SvmOptions& options,
                                const DualPoint& start, ThreadPool& pool, Pass precision) {
  if (is_hard_margin(options)) return solve_hard_margin(task, gram, options, start, pool);
  SolverLimits limits = limits_of(options);
  std::optional<LocalSolve> solve(std::in_place, task.dual, gram, start, limits, pool, precision);
  solve->allow_screening();
  // Steps converge slowly where the kernel matrix is nearly singular and C is large. Each time that
  // their number doubles, as much work may go to a start from a low-rank factor of the matrix.
  Solution solution;
  std::optional<LowRankStart> restart;
  std::int64_t budget = 20'000 + 50 * std::ssize(task.rows);
  for (; !restart; budget *= 2) {
    solution = run_until(budget, *solve, task, options);
    if (solution.ending != Status::iteration_limit || solution.steps < budget) break;
    if (gram.linear_points() == nullptr)
      restart = find_low_rank_start(task, gram, options, budget, pool);
  }
  if (restart) {
    const std::int64_t steps = solution.steps + restart->steps;
    if (limits.max_steps) *limits.max_steps -= steps;
    solve.emplace(task.dual, gram, DualPoint{.beta = std::move(restart->beta)}, limits, pool,
                  precision);
    solution = run_until(4 * budget, *solve, task, options);
    // The start was nearly optimal, so running out of steps is attributed to rounding.
    if (solution.steps == 4 * budget) solution.ending = Status::precision_limit;
    solution.steps += steps;
  }
  if (solution.ending == Status::optimal) snap_if_none_is_free(solution, task, gram, options, pool);
  return solution;
}

Solution solve_task(const Task& task, const Gram& gram, const SvmOptions& options,
                    const DualPoint& start, ThreadPool& pool, Pass precision) {
  const std::optional<Solution> sampled =
      start.beta.empty() ? find_sample_start(task, gram, options, pool) : std::nullopt;
  Solution solution =
      solve_by_method(task, gram, options, sampled ? sampled->point : start, pool, precision);
  if (sampled) solution.steps += sampled->steps;
  if (solution.witness.empty() && solution.point.complete) {
    prefer_tilted(solution, task, gram, options, pool, precision);
    const double leeway = dual_tolerance(task, solution.biases, options) -
                          certify(task, solution, options).kkt_violation - solution.point.rounding;
    definition_of(options.formulation).adjust(solution.biases, task.dual, solution.point, leeway);
  }
  return solution;
}

}  // namespace karush
