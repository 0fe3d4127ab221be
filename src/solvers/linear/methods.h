#pragma once

// The three methods for a linear SVM, and the rule that stops them.

#include <algorithm>
#include <optional>
#include <utility>

#include "solvers/linear/linear_solver.h"

namespace karush {

/// Counts the steps of all the methods, and says when they are over. The methods' bias is that of
/// the centred rows, and a solution's that of the original ones.
class StoppingRule {
 public:
  /// A method has stalled after this many steps that neither halve the gap nor lower the objective
  /// by more than its rounding.
  static constexpr int kStepsToStall = 30;
  static constexpr double kObjectiveRounding = 1e-12;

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
  /// The relative gap to aim for, which is often tighter than the tolerance.
  static double aim_for(const LinearSummary& problem, double tolerance) {
    constexpr double kTightest = 1e-12;
    constexpr std::size_t kFewEntries = 10'000;
    constexpr double kSmallNorms = 1000;
    // A small problem's last digits cost nothing, and someone may be checking them by hand.
    if (problem.non_zeros < kFewEntries) return std::min(tolerance, kTightest);
    // At a tiny C, w lowers the objective by so small a share that w = 0 would meet the tolerance.
    const double share = problem.l1 ? 1 : problem.weighted_norms / kSmallNorms;
    return std::min(tolerance, std::max(tolerance * share, kTightest));
  }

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

/// For the L2 penalty. Takes the point's β and bias. If the passes end without a solution, the
/// point is the one that they reached, whose Σβ is only near 0.
std::optional<LinearSolution> solve_by_dual_ascent(const LinearProblem& problem, LinearPoint& point,
                                                   int passes, StoppingRule& rule,
                                                   ThreadPool& pool);

/// For the L2 penalty.
LinearSolution solve_by_augmented_lagrangian(RowSums& rows, LinearPoint start, StoppingRule& rule,
                                             const Monitor& monitor);

/// For the L1 penalty. Takes the start's w and bias.
LinearSolution solve_by_proximal_newton(const LinearProblem& problem, const LinearPoint& start,
                                        StoppingRule& rule, ThreadPool& pool);

}  // namespace karush
