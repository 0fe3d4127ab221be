#pragma once

#include <vector>

#include "problem/linear_problem.h"
#include "solvers/linear/newton_system.h"

namespace karush {

/// The augmented Lagrangian method, with semismooth Newton steps (Yan and Li, 2020). Around the
/// current pulls the loss is smoothed over a band, and only the rows in that band enter a step's
/// linear system. The pulls then move, and the band narrows. Unlike coordinate descent, it hardly
/// slows down as C grows, and an unpenalised bias costs it nothing.
class AugmentedLagrangian {
 public:
  AugmentedLagrangian(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool);

  /// The gap's two parts: one that moving the pulls closes, and one that Newton steps close.
  struct Gaps {
    double primal = 0;
    double outer_gap = 0;
    double inner_gap = 0;
  };

  /// Finds the gradient and the curved rows at the current point.
  Gaps evaluate();

  /// Requires `evaluate`. Returns the Newton decrement: about how far the smoothed objective was
  /// above its minimum.
  double newton_step();

  /// Centres the smoothing on the current pulls, and narrows the band unless it is too narrow.
  void update_multipliers();

  /// Whether the pulls come from errors near rounding, as when C is far more than the rows need.
  [[nodiscard]] bool band_is_too_narrow() const;

  /// Its Σβ is only near 0.
  [[nodiscard]] LinearPoint point() const;

 private:
  struct Response {
    double pull;
    /// Whether the error is within the band, where the smoothed loss has curvature.
    bool curves;
  };

  /// The pull that maximises pull · error − conjugate(pull) − (pull − centre)² / (2 · steepness).
  [[nodiscard]] Response respond(std::size_t i, double error) const;

  void set_steepness(double steepness);

  /// The loss's first and second derivatives along the step, at the given length.
  Eigen::Vector2d loss_derivatives(double length);

  /// The derivative along the step is piecewise linear and rising. Newton's method finds its zero,
  /// with bisection whenever it leaves the bracket.
  double search_line(const Eigen::VectorXd& step, double decrease);

  const LinearProblem& problem_;
  ThreadPool& pool_;
  /// w, then the bias.
  Eigen::VectorXd weights_;
  std::vector<double> errors_;
  /// The pulls that the smoothing is centred on.
  std::vector<double> centres_;
  /// How fast each row's value rises along the last step.
  std::vector<double> changes_;
  Eigen::VectorXd descent_;
  CurvedRows curved_;
  double largest_pull_ = 0;
  /// The targets' size.
  double unit_ = 1;
  double steepness_ = 1;
  double softness_ = 1;
  /// A curved row's change of pull for a unit change of error.
  double slope_ = 1;
};

}  // namespace karush
