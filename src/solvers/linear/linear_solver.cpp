#include "solvers/linear/linear_solver.h"

#include <utility>

#include "solvers/linear/augmented_lagrangian.h"
#include "solvers/linear/coordinate_descent.h"
#include "solvers/linear/local_sums.h"
#include "solvers/linear/proximal_newton.h"

namespace karush {
namespace {

/// A method has stalled after this many steps that neither halve the gap nor lower the objective.
constexpr int kStepsToStall = 30;
constexpr double kObjectiveRounding = 1e-12;
/// Newton steps have done their part once their gain is this share of what is left.
constexpr double kSmallGain = 0.01;

/// The relative gap to aim for, which is often tighter than the tolerance.
double aim_for(const LinearSummary& problem, double tolerance) {
  constexpr double kTightest = 1e-12;
  constexpr std::size_t kFewEntries = 10'000;
  constexpr double kSmallNorms = 1000;
  // A small problem's last digits cost nothing, and someone may be checking them by hand.
  if (problem.non_zeros < kFewEntries) return std::min(tolerance, kTightest);
  // At a tiny C, w lowers the objective by so small a share that w = 0 would meet the tolerance.
  const double share = problem.l1 ? 1 : problem.weighted_norms / kSmallNorms;
  return std::min(tolerance, std::max(tolerance * share, kTightest));
}

/// Counts the steps of all the methods, and says when they are over. The methods' bias is that of
/// the centred rows, and a solution's that of the original ones.
class StoppingRule {
 public:
  StoppingRule(RowSums& rows, double tolerance, std::int64_t max_steps, Monitor& monitor)
      : rows_(rows),
        tolerance_(tolerance),
        aim_(aim_for(rows.summary(), tolerance)),
        max_steps_(max_steps < 0 ? kMostLinearSteps : max_steps),
        monitor_(monitor) {}

  [[nodiscard]] double aim() const { return aim_; }

  /// Gives the solution, or else allows one more step. `gap` estimates the relative duality gap.
  std::optional<LinearSolution> check(const auto& method, double gap) {
    // An aim beyond the tolerance may be out of float64's reach, so it gets only so many steps.
    if (gap <= tolerance_ && ++steps_within_tolerance_ > 2 * kStepsToStall) aim_ = tolerance_;
    if (gap <= aim_ && steps_ > 0) {
      if (auto solution = accept(method.point())) return solution;
    }
    monitor_.record(1, gap, aim_);
    monitor_.poll();
    if (monitor_.stopped()) return give_up(method.point(), monitor_.reason());
    if (steps_ == max_steps_) return give_up(method.point(), Status::iteration_limit);
    ++steps_;
    return std::nullopt;
  }

  /// Gives the solution if the point meets the aim.
  [[nodiscard]] std::optional<LinearSolution> accept(LinearPoint point) const {
    LinearSolution solution = conclude(std::move(point), aim_, Status::not_optimal);
    if (solution.certificate.status != Status::optimal) return std::nullopt;
    return solution;
  }

  /// The point is optimal all the same if it meets the tolerance.
  [[nodiscard]] LinearSolution give_up(const LinearPoint& point, Status reason) const {
    LinearSolution solution = conclude(point, tolerance_, reason);
    if (solution.certificate.status == Status::optimal || !rows_.summary().classifies)
      return solution;
    // If the classes are separable and C is huge, rows a rounding error inside the margin cost
    // more than all of w. A slightly longer w clears them.
    const double factor = 1 + tolerance_ / 4;
    LinearSolution longer =
        conclude({.w = factor * point.w, .bias = factor * point.bias, .beta = point.beta},
                 tolerance_, reason);
    return longer.certificate.status == Status::optimal ? longer : solution;
  }

 private:
  [[nodiscard]] LinearSolution conclude(LinearPoint point, double goal, Status otherwise) const {
    Certificate certificate = rows_.conclude(point, goal, otherwise);
    certificate.iterations = steps_;
    return {.point = std::move(point), .certificate = certificate};
  }

  RowSums& rows_;
  double tolerance_;
  double aim_;
  std::int64_t max_steps_;
  Monitor& monitor_;
  std::int64_t steps_ = 0;
  std::int64_t steps_within_tolerance_ = 0;
};

std::optional<LinearSolution> solve_by(DualAscent& ascent, int passes,
                                       StoppingRule& stopping_rule) {
  double gap = kInfinity;
  for (int pass = 0; pass < passes; ++pass) {
    if (auto solution = stopping_rule.check(ascent, gap)) return solution;
    gap = ascent.advance(stopping_rule.aim());
  }
  return std::nullopt;
}

LinearSolution solve_by(AugmentedLagrangian& method, StoppingRule& stopping_rule) {
  double decrement = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < kStepsToStall; ++idle) {
    auto [primal, outer_gap, inner_gap] = method.evaluate();
    const double gap = primal == 0 ? 0 : (outer_gap + inner_gap) / primal;
    if (auto solution = stopping_rule.check(method, gap)) return std::move(*solution);
    if (gap < to_beat || decrement > kObjectiveRounding * primal) idle = 0;
    to_beat = std::min(to_beat, gap / 2);

    const bool outer_gap_leads = outer_gap > stopping_rule.aim() * primal / 2 &&
                                 std::min(decrement, inner_gap) <= kSmallGain * outer_gap;
    if (outer_gap_leads || (method.band_is_too_narrow() && decrement <= kSmallGain * primal)) {
      method.update_multipliers();
      method.evaluate();
    }
    decrement = method.newton_step();
  }
  return stopping_rule.give_up(method.point(), Status::precision_limit);
}

LinearSolution solve_by(ProximalNewton& method, StoppingRule& stopping_rule) {
  double gap = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < kStepsToStall; ++idle) {
    if (auto solution = stopping_rule.check(method, gap)) return std::move(*solution);
    const double before = method.objective();
    gap = method.advance();
    if (gap < to_beat || method.objective() < (1 - kObjectiveRounding) * before) idle = 0;
    to_beat = std::min(to_beat, gap / 2);
  }
  return stopping_rule.give_up(method.point(), Status::precision_limit);
}

}  // namespace

LinearPoint origin_of(const LinearSummary& problem) {
  return {.w = Eigen::VectorXd::Zero(problem.columns),
          .bias = problem.has_bias ? problem.usual_targets.middle() : 0,
          .beta = {}};
}

LinearSolution solve_by_newton(RowSums& rows, const LinearPoint& start, double tolerance,
                               std::int64_t max_steps, Monitor& monitor) {
  StoppingRule stopping_rule(rows, tolerance, max_steps, monitor);
  AugmentedLagrangian method(rows, start, monitor);
  return solve_by(method, stopping_rule);
}

LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            int ascent_passes, ThreadPool& pool, std::optional<LinearPoint> start) {
  LocalSums rows(problem, pool);
  StoppingRule stopping_rule(rows, tolerance, max_steps, pool.monitor());
  const bool resumes = start.has_value();
  LinearPoint point = resumes ? std::move(*start) : origin_of(rows.summary());
  point.beta.resize(problem.size());
  point.bias = problem.has_bias ? point.bias + problem.value_at_centres(point.w) : 0;

  if (problem.l1) {
    ProximalNewton method(problem, point, pool);
    return solve_by(method, stopping_rule);
  }
  if (ascent_passes > 0) {
    if (resumes) {  // The ascent rebuilds w from β, which may be worse than the given w.
      if (pool.monitor().stopped()) return stopping_rule.give_up(point, pool.monitor().reason());
      if (auto solution = stopping_rule.accept(point)) return std::move(*solution);
    }
    DualAscent ascent(problem, point, pool);
    if (auto solution = solve_by(ascent, ascent_passes, stopping_rule)) return std::move(*solution);
    point = ascent.point();
  }
  AugmentedLagrangian method(rows, std::exchange(point, {}), pool.monitor());
  return solve_by(method, stopping_rule);
}

}  // namespace karush
