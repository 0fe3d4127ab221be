#include "solvers/linear/linear_solver.h"

#include <utility>

#include "certify/linear_certificate.h"
#include "solvers/linear/augmented_lagrangian.h"
#include "solvers/linear/coordinate_ascent.h"

namespace karush {
namespace {

/// Scales down the heavier side's β to make their sum 0.
void balance(std::span<double> betas) {
  double up = 0;
  double down = 0;
  for (const double beta : betas) (beta > 0 ? up : down) += std::abs(beta);
  for (double& beta : betas) {
    if (beta != 0) beta *= std::min(1.0, beta > 0 ? down / up : up / down);
  }
}

LinearPoint origin_of(const LinearProblem& problem) {
  const auto [lowest, highest] = std::ranges::minmax(problem.targets);
  return {.w = Eigen::VectorXd::Zero(problem.columns()),
          .bias = lowest / 2 + highest / 2,
          .beta = std::vector<double>(problem.size())};
}

/// Counts the steps of both methods, and says when they are over.
class StoppingRule {
 public:
  StoppingRule(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
               ThreadPool& pool)
      : problem_(problem), tolerance_(tolerance), max_steps_(max_steps), pool_(pool) {}

  /// A small problem's last digits cost nothing, and someone may be checking them by hand.
  [[nodiscard]] double aim() const {
    return problem_.data.non_zeros() < 10'000 ? std::min(tolerance_, 1e-12) : tolerance_;
  }

  /// Gives the solution, or else allows one more step. `gap` estimates the relative duality gap.
  std::optional<LinearSolution> judge(const auto& method, double gap) {
    if (gap <= aim() && steps_ > 0) {
      if (auto solution = accept(method.point())) return solution;
    }
    Monitor& monitor = pool_.monitor();
    monitor.record(1, gap, aim());
    monitor.poll();
    if (monitor.stopped()) return give_up(method.point(), monitor.reason());
    if (steps_ == max_steps_) return give_up(method.point(), Status::iteration_limit);
    ++steps_;
    return std::nullopt;
  }

  /// Gives the solution if the point meets the aim.
  [[nodiscard]] std::optional<LinearSolution> accept(LinearPoint point) const {
    LinearSolution solution = conclude(std::move(point), aim(), Status::not_optimal);
    if (solution.certificate.status != Status::optimal) return std::nullopt;
    return solution;
  }

  /// The point is optimal all the same if it meets the tolerance.
  [[nodiscard]] LinearSolution give_up(LinearPoint point, Status reason) const {
    return conclude(std::move(point), tolerance_, reason);
  }

 private:
  [[nodiscard]] LinearSolution conclude(LinearPoint point, double goal, Status otherwise) const {
    if (problem_.has_bias) balance(point.beta);
    Certificate certificate = certify(problem_, point, goal, otherwise, pool_);
    certificate.iterations = steps_;
    return {.point = std::move(point), .certificate = certificate};
  }

  const LinearProblem& problem_;
  double tolerance_;
  std::int64_t max_steps_;
  ThreadPool& pool_;
  std::int64_t steps_ = 0;
};

std::optional<LinearSolution> solve_by(CoordinateAscent& ascent, int passes,
                                       StoppingRule& stopping_rule) {
  double gap = kInfinity;
  for (int pass = 0; pass < passes; ++pass) {
    if (auto solution = stopping_rule.judge(ascent, gap)) return solution;
    gap = ascent.advance(stopping_rule.aim());
  }
  return std::nullopt;
}

LinearSolution solve_by(AugmentedLagrangian& method, StoppingRule& stopping_rule) {
  constexpr int kStepsToStall = 30;
  const double aim = stopping_rule.aim();
  double decrement = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < kStepsToStall; ++idle) {
    auto [primal, outer_gap, inner_gap] = method.survey();
    const double gap = primal == 0 ? 0 : (outer_gap + inner_gap) / primal;
    if (auto solution = stopping_rule.judge(method, gap)) return std::move(*solution);
    if (gap < to_beat || decrement > 1e-12 * primal) idle = 0;
    to_beat = std::min(to_beat, gap / 2);

    if (outer_gap > aim * primal / 2 && std::min(decrement, inner_gap) <= 0.01 * outer_gap) {
      method.move_pulls();
      method.survey();
    }
    decrement = method.newton_step();
  }
  return stopping_rule.give_up(method.point(), Status::precision_limit);
}

}  // namespace

LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            ThreadPool& pool, std::optional<LinearPoint> start) {
  StoppingRule stopping_rule(problem, tolerance, max_steps, pool);
  const bool resumes = start.has_value();
  LinearPoint point = resumes ? std::move(*start) : origin_of(problem);
  if (!problem.has_bias) point.bias = 0;

  if (const int passes = CoordinateAscent::passes_for(problem); passes > 0) {
    if (resumes) {  // The ascent makes its w from β alone, which may be a step back.
      if (pool.monitor().stopped()) return stopping_rule.give_up(point, pool.monitor().reason());
      if (auto solution = stopping_rule.accept(point)) return std::move(*solution);
    }
    CoordinateAscent ascent(problem, std::move(point));
    if (auto solution = solve_by(ascent, passes, stopping_rule)) return std::move(*solution);
    point = ascent.point();
  }
  AugmentedLagrangian method(problem, std::exchange(point, {}), pool);
  return solve_by(method, stopping_rule);
}

}  // namespace karush
