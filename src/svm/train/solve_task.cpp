#include "svm/train/solve_task.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "certify/svm_certificate.h"
#include "kernel/functions/kernel.h"
#include "solvers/decomposition/local_solve.h"
#include "svm/train/rescue.h"
#include "svm/train/starts.h"

namespace karush {
namespace {

/// A sum within this many times its estimated rounding error may be 0.
constexpr double kRoundings = 128;

/// Minimise ‖Σ β φ(x)‖², where the positive β sum to 1 and the negative ones to −1.
Dual nearest_points_dual(Dual dual) {
  for (Variable& variable : dual.variables) {
    variable.group = variable.target < 0 ? 1 : 0;
    variable.target = 0;
  }
  dual.require_opposite_sums(1);
  return dual;
}

DualPoint to_hard_margin(DualPoint point) {
  const double squared_distance = std::max(point.squared_norm(), point.rounding);
  if (point.complete && squared_distance > 1e-300) point.scale(2 / squared_distance);
  return point;
}

/// Whether the difference of the two means is orthogonal to every row, to within rounding. That is
/// far stricter than δ² ≈ 0, which loses half of δ's digits.
bool means_coincide(const DualPoint& point) {
  return std::ranges::all_of(point.outputs, [&](double output) {
    return std::abs(output) <= kRoundings * point.rounding;
  });
}

/// One point with both labels is a witness under any kernel. Empty if there is none.
std::vector<double> find_contradiction(const Dual& dual) {
  std::unordered_map<Index, std::size_t> first_at;
  for (std::size_t i = 0; i < dual.variables.size(); ++i) {
    const std::size_t first = first_at.try_emplace(dual.variables[i].row, i).first->second;
    if (dual.variables[first].target == dual.variables[i].target) continue;
    std::vector<double> witness(dual.variables.size());
    witness[first] = witness[i] = 1;
    return witness;
  }
  return {};
}

/// The nearest points of the classes' convex hulls are the same problem rescaled, and always exist
/// (Bennett and Bredensteiner, 2000): at a distance δ, α is 2/δ² times their weights.
Solution solve_nearest_points(const Task& task, const Gram& gram, const SvmOptions& options,
                              const Plan& plan, DualPoint start, ThreadPool& pool) {
  Solution solution;
  // Such a kernel separates any distinct points, even if float64 cannot see it.
  const bool surely_separable =
      traits_of(options.kernel.type).is_strictly_definite && options.kernel.gamma != 0;
  const double aim = options.kernel.type == KernelType::linear
                         ? std::min(options.tol, kLinearMarginAim)
                         : options.tol;

  const Dual hulls = nearest_points_dual(task.dual);
  if (start.alpha_sum() > 0) start.scale(2 / start.alpha_sum());
  LocalSolve solve(hulls, gram, start, plan.limits, pool);
  double tolerance = std::numeric_limits<double>::max();
  for (int attempt = 0; attempt < kMostTolerances; ++attempt) {
    solution.ending = solve.solve(tolerance, plan.steps_before_rescue);
    const DualPoint nearest = solve.point();
    if (nearest.complete && !surely_separable && means_coincide(nearest)) {
      solution.point = nearest;
      solution.witness = nearest.beta;
      for (double& weight : solution.witness) weight = std::abs(weight);
      return solution;
    }
    const double squared_distance = nearest.squared_norm();
    require(!nearest.complete || squared_distance >= -kRoundings * nearest.rounding,
            "the hard margin needs a kernel that is positive semi-definite, and on this data the "
            "{} kernel is not; use a finite C",
            to_string(options.kernel.type));

    solution.point = to_hard_margin(nearest);
    solution.biases = best_biases(task.dual, solution.point);
    const Status status =
        certify(task.dual, solution.point, solution.biases, aim, Status::not_optimal).status;
    if (status == Status::optimal || solution.ending != Status::optimal) break;
    // The two classes' violations add up, and then grow by 2/δ².
    tolerance = std::min(tolerance / 2,
                         std::max(aim * squared_distance / 5, solve.violation() / kMostTightening));
  }
  solution.steps = solve.steps();
  return solution;
}

/// The dual is unbounded if the classes cannot be separated. The solution then has a witness.
Solution solve_hard_margin(const Task& task, const Gram& gram, const SvmOptions& options,
                           const Plan& plan, const DualPoint& start, ThreadPool& pool) {
  std::vector<double> witness = find_contradiction(task.dual);
  if (!witness.empty()) return {.point = {}, .witness = std::move(witness)};
  Solution solution = solve_nearest_points(task, gram, options, plan, start, pool);
  // Products of rows lose a small column's digits, and that column may separate the classes.
  if (plan.rescue == Plan::Rescue::as_qp) solution.witness.clear();
  return solution;
}

/// Solves to the formulation's tolerance. ν-SVC's depends on its margin ρ, which is known only near
/// the optimum.
Solution run_until(std::int64_t last_step, LocalSolve& solve, const Task& task,
                   const SvmOptions& options) {
  constexpr double kAim = 0.8;
  Solution solution;
  double tolerance = options.tol * std::min(task.unit, 1.0);
  for (int attempt = 0; attempt < kMostTolerances; ++attempt) {
    solution.ending = solve.solve(tolerance, last_step);
    solution.point = solve.point();
    solution.biases = best_biases(task.dual, solution.point);
    const double needed = dual_tolerance(task, solution.biases, options);
    if (solution.ending != Status::optimal) break;
    if (needed > 0 &&
        solve.violation() + solution.point.rounding + solution.point.output_error <= needed)
      break;

    tolerance =
        std::min(tolerance / 2, std::max(kAim * needed, solve.violation() / kMostTightening));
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
      has_free[v.group] |=
          std::abs(beta[i] - bound) > kBoundRounding * std::min(v.upper - v.lower, largest);
      if (snap && !has_free[v.group]) beta[i] = bound;
    }
  }
  if (beta == solution.point.beta) return;
  Solution snapped{.point = evaluate(task.dual, std::move(beta), gram, pool),
                   .ending = solution.ending,
                   .steps = solution.steps,
                   .was_rescued = solution.was_rescued};
  snapped.biases = best_biases(task.dual, snapped.point);
  if (certify(task, snapped, options).status == Status::optimal) solution = std::move(snapped);
}

/// Each time that the number of steps doubles, as much work may go to a rescue on a factor.
Solution solve_by_decomposition(const Task& task, const Gram& gram, const SvmOptions& options,
                                const Plan& plan, const DualPoint& start, ThreadPool& pool,
                                Pass precision) {
  SolverLimits limits = plan.limits;
  std::optional<LocalSolve> solve(std::in_place, task.dual, gram, start, limits, pool, precision);
  if (plan.screens) solve->allow_screening();
  for (std::int64_t budget = plan.steps_before_rescue;; budget *= 2) {
    Solution solution = run_until(budget, *solve, task, options);
    const std::int64_t steps_left = limits.max_steps.value_or(INT64_MAX) - solution.steps;
    if (plan.rescue != Plan::Rescue::on_factor || solution.ending != Status::iteration_limit ||
        solution.steps < budget || steps_left <= 0)
      return solution;
    std::optional<Solution> rescued = rescue_on_factor(
        task, gram, options, affordable_rank(task.rows.size(), budget, options), steps_left, pool);
    if (!rescued || pool.monitor().stopped()) continue;

    const std::int64_t steps = solution.steps + rescued->steps;
    if (limits.max_steps) *limits.max_steps -= steps;
    solve.emplace(task.dual, gram, DualPoint{.beta = std::move(rescued->point.beta)}, limits, pool,
                  precision);
    solution = run_until(4 * budget, *solve, task, options);
    // The start was nearly optimal, so running out of steps is attributed to rounding.
    if (solution.steps == 4 * budget) solution.ending = Status::precision_limit;
    solution.steps += steps;
    solution.was_rescued = true;
    return solution;
  }
}

/// The decomposition goes on from the tile's point if that is not optimal.
Solution solve_from_tile(const Task& task, const Gram& gram, const SvmOptions& options,
                         const Plan& given, const DualPoint& start, ThreadPool& pool,
                         Pass precision) {
  Plan plan = given;
  Solution first = find_tile_start(task, gram, options, plan, start, pool);
  if (first.ending == Status::optimal) return first;
  if (plan.limits.max_steps) *plan.limits.max_steps -= first.steps;
  if (plan.rescue == Plan::Rescue::on_columns) plan.steps_before_rescue -= first.steps;
  Solution solution = solve_by_decomposition(
      task, gram, options, plan, {.beta = std::move(first.point.beta)}, pool, precision);
  solution.steps += first.steps;
  return solution;
}

/// A linear kernel's solution with its w, or that of the rescue if this is not optimal.
Solution with_w(const Solution& first, const Task& task, const LinearGram& gram,
                const SvmOptions& options, const Plan& plan, ThreadPool& pool) {
  // Σ βx will do unless rounding comes near to deciding. A prediction adds w·x without the
  // centring.
  Solution plain = first;
  plain.normal = gram.collapse(terms_of(task.dual, first.point.beta));
  plain.point.rounding += 2 * kEpsilon<double> * plain.normal->constant_terms;
  if (first.ending == Status::optimal && plan.solver == Plan::Solver::decomposition &&
      is_optimal_under(kRoundingSafety, task, plain, options))
    return plain;

  const LinearFeatures features(task.dual, gram.exact());
  Solution solution = features.solution_at(first.point.beta, features.combine(first.point.beta));
  solution.ending = first.ending;
  const std::int64_t steps_left = plan.limits.max_steps.value_or(INT64_MAX) - first.steps;
  const auto is_optimal = [&](const Solution& s) {
    return s.witness.empty() && certify(task, s, options).status == Status::optimal;
  };
  // A hard margin's steps aim beyond the tolerance, and say by their ending if they fell short.
  const bool is_done = first.ending == Status::optimal && is_optimal(solution);
  if (plan.rescue != Plan::Rescue::none && steps_left > 0 && !pool.monitor().stopped() &&
      !is_done) {
    Solution rescued = plan.rescue == Plan::Rescue::as_qp
                           ? rescue_as_qp(solution, features, steps_left, pool)
                           : rescue_on_columns(task, features, options, steps_left, pool);
    if (is_optimal(rescued) || !is_optimal(solution)) solution = std::move(rescued);
  }
  solution.steps += first.steps;
  return solution;
}

/// The plan's solver and rescue.
Solution solve_from(const DualPoint& start, const Task& task, const Gram& gram,
                    const SvmOptions& options, const Plan& plan, ThreadPool& pool, Pass precision) {
  const bool is_soft = plan.solver == Plan::Solver::decomposition;
  const auto solve_soft =
      plan.start == Plan::Start::tile ? solve_from_tile : solve_by_decomposition;
  Solution solution = is_soft ? solve_soft(task, gram, options, plan, start, pool, precision)
                              : solve_hard_margin(task, gram, options, plan, start, pool);
  if (is_soft && solution.ending == Status::optimal)
    snap_if_none_is_free(solution, task, gram, options, pool);
  const bool lacks_w = plan.finds_w && solution.witness.empty() && solution.point.complete;
  return lacks_w ? with_w(solution, task, *gram.linear(), options, plan, pool) : solution;
}

/// Goes on from an optimal solution to that of the formulation's tilted dual, if it has one. The
/// tilt and that solve's tolerance add up to less than the task's tolerance.
void prefer_tilted(Solution& solution, const Task& task, const Gram& gram,
                   const SvmOptions& options, Plan plan, ThreadPool& pool, Pass precision) {
  constexpr double kDepthShare = 0.6;
  constexpr double kToleranceShare = 0.3;
  const double depth = kDepthShare * dual_tolerance(task, solution.biases, options);
  std::optional<Dual> dual =
      definition_of(options.formulation).tilt(task.dual, solution.point.beta, depth);
  if (!dual || certify(task, solution, options).status != Status::optimal) return;
  SvmOptions tighter = options;
  tighter.tol *= kToleranceShare;
  if (plan.limits.max_steps) *plan.limits.max_steps -= solution.steps;
  Solution tilted =
      solve_from({.beta = solution.point.beta}, {std::move(*dual), task.rows, task.unit}, gram,
                 tighter, plan, pool, precision);
  tilted.steps += solution.steps;
  if (certify(task, tilted, options).status == Status::optimal) solution = std::move(tilted);
  solution.is_unfinished = pool.monitor().stopped();
}

}  // namespace

double dual_tolerance(const Task& task, const PerGroup& biases, const SvmOptions& options) {
  const double unit = task.unit * definition_of(options.formulation).levels(biases, options).scale;
  return options.tol * std::clamp(unit, 0.0, 1.0);
}

Certificate certify(const Task& task, const Solution& solution, const SvmOptions& options) {
  const Status otherwise =
      solution.ending == Status::optimal ? Status::precision_limit : solution.ending;
  Certificate certificate = certify(task.dual, solution.point, solution.biases,
                                    dual_tolerance(task, solution.biases, options), otherwise);
  certificate.convex = is_positive_semidefinite(options.kernel);
  certificate.iterations = solution.steps;
  return certificate;
}

bool is_optimal_under(double factor, const Task& task, Solution solution,
                      const SvmOptions& options) {
  solution.point.rounding *= factor;
  solution.point.misfit *= std::max(factor, 1.0);
  return certify(task, solution, options).status == Status::optimal;
}

DualPoint evaluate(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool) {
  LocalState state(dual, std::move(beta), gram, pool);
  state.reconstruct_gradient();
  return state.point();
}

Solution solve_task(const Task& task, const Gram& gram, const SvmOptions& options, const Plan& plan,
                    const DualPoint& start, ThreadPool& pool, Pass precision) {
  std::optional<Solution> first;
  if (plan.start == Plan::Start::sample) first = find_sample_start(task, gram, options, pool);
  if (plan.start == Plan::Start::linear)
    first = Solution{.point = find_linear_start(task, *gram.linear(), options, pool)};
  const std::unique_ptr<Gram> cache =
      plan.cache.lines == CachePolicy::Lines::none
          ? nullptr
          : make_cache(plan.cache, gram, distinct_points_of(task), pool);
  const Gram& values = cache ? *cache : gram;
  Solution solution =
      solve_from(first ? first->point : start, task, values, options, plan, pool, precision);
  if (first) solution.steps += first->steps;
  if (solution.witness.empty() && solution.point.complete) {
    prefer_tilted(solution, task, values, options, plan, pool, precision);
    const double allowance = dual_tolerance(task, solution.biases, options) -
                             certify(task, solution, options).kkt_violation -
                             solution.point.rounding - solution.point.output_error;
    definition_of(options.formulation)
        .adjust(solution.biases, task.dual, solution.point, allowance);
  }
  return solution;
}

void refuse_inseparable(const Task& task, std::span<const double> witness, const Machine& machine,
                        const TrainingSet& set) {
  std::vector<double> weights(set.data.rows.rows());
  std::vector<Index> used;
  for (std::size_t i = 0; i < witness.size(); ++i) {
    weights[task.rows[i]] = witness[i];
    if (witness[i] > 0) used.push_back(task.rows[i]);
  }
  const std::string cause =
      used.size() == 2
          ? text("rows {} and {} (counting from 0) are one point with two labels", used[0], used[1])
          : text("their convex hulls meet, at a weighted mean of {} rows", used.size());
  // A label here may be an interface's code for a word, so the message names a row of each class.
  const auto [first, second] = std::minmax(set.members[machine.positive_class].front(),
                                           set.members[machine.negative_class].front());
  const std::string classes =
      set.classes.size() == 2
          ? "the two classes" + set.of_target
          : text("the classes of rows {} and {} (counting from 0)", first, second);
  throw NotSeparableError(text("{} are not separable: {}; use a finite C", classes, cause),
                          std::move(weights));
}

}  // namespace karush
