#pragma once

#include "solvers/linear/row_sums.h"

namespace karush {

/// The augmented Lagrangian method, with semismooth Newton steps (Yan and Li, 2020). Around the
/// current scaled multipliers the loss is smoothed over a band, and only the rows in that band
/// enter a step's linear system. The scaled multipliers then move, and the band narrows. Unlike
/// coordinate descent, it hardly slows down as C grows, and an unpenalised bias costs it nothing.
class AugmentedLagrangian {
 public:
  /// The references must outlive this.
  AugmentedLagrangian(RowSums& rows, const LinearPoint& start, const Monitor& monitor);

  /// The gap's two parts: one that moving the scaled multipliers closes, and one that Newton steps
  /// close.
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

  /// Centres the smoothing on the current scaled multipliers, and narrows the band unless it is too
  /// narrow.
  void update_multipliers();

  /// Whether the scaled multipliers come from errors near rounding, as when C is far more than the
  /// rows need.
  [[nodiscard]] bool band_is_too_narrow() const;

  /// Its Σβ is only near 0.
  [[nodiscard]] LinearPoint point() const;

 private:
  void set_penalty(double penalty);

  /// The derivative along the step is piecewise linear and rising. Newton's method finds its zero,
  /// with bisection whenever it leaves the bracket.
  double search_line(const Eigen::VectorXd& step, double decrease);

  RowSums& rows_;
  const LinearSummary& problem_;
  const Monitor& monitor_;
  /// w, then the bias.
  Eigen::VectorXd weights_;
  Eigen::VectorXd descent_;
  double largest_u_ = 0;
  /// The targets' size.
  double unit_ = 1;
  double penalty_ = 1;
  Smoothing smoothing_;
};

}  // namespace karush
