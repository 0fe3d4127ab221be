#pragma once

#include <Eigen/Core>
#include <functional>

#include "problem/qp_problem.h"

namespace karush {

/// Finite differences of f and the constraints, with steps that suit each variable's size. As in
/// Gill, Murray and Wright, Practical Optimization, a step must be long enough for the change to
/// exceed rounding, and short enough for a parabola to fit. The matrices have one row for each
/// variable, and a column for each function, of which f is the first.
class Differences {
 public:
  using Functions = std::function<Vector(const Vector& x)>;

  /// The functions are evaluated only within the bounds.
  Differences(Functions functions, Vector lower, Vector upper);

  /// Estimates the derivatives at x, where the functions have these values. It costs two
  /// evaluations for each variable, and two or more again for each whose step is chosen anew: all
  /// if `calibrate` is set, as it must be at first, and otherwise those that have changed in size.
  void estimate(const Vector& x, const Vector& values, bool calibrate);

  [[nodiscard]] const Eigen::MatrixXd& slopes() const { return slopes_; }
  [[nodiscard]] const Vector& steps() const { return steps_; }
  /// The rounding error of the slopes.
  [[nodiscard]] const Eigen::MatrixXd& errors() const { return errors_; }
  /// |∂²/∂xⱼ²| where the step was last chosen, or its rounding error if that is larger.
  [[nodiscard]] const Eigen::MatrixXd& curvatures() const { return curvatures_; }
  /// Each variable's size at the start. For a start at 0, it is the least distance over which a
  /// function changes by its own size. It is 0 while nothing has shown a size.
  [[nodiscard]] const Vector& start_sizes() const { return start_sizes_; }
  /// For each variable, the distance over which f changes by its own size, or 0 if f does not.
  [[nodiscard]] const Vector& objective_lengths() const { return objective_lengths_; }

 private:
  /// Each function along one variable, through x and two points near it.
  struct Parabola {
    double step;
    Eigen::ArrayXd slope;
    Eigen::ArrayXd curvature;
    /// At how many of the two points the function differs from its value at x.
    Eigen::ArrayXi changes;
  };

  [[nodiscard]] Parabola fit(Eigen::Index j, double step) const;
  [[nodiscard]] Parabola lengthen(Eigen::Index j, Parabola parabola) const;
  /// Records each function's derivatives at the longest step where they are accurate, and returns
  /// those steps.
  Eigen::ArrayXd shorten(Eigen::Index j, Parabola coarse);
  void choose_step(Eigen::Index j, const Parabola& first);
  [[nodiscard]] double default_step(Eigen::Index j) const;

  Functions functions_;
  Vector lower_;
  Vector upper_;
  Vector x_;
  Vector values_;
  /// The size of each function's terms at x, |F| + Σ|xⱼ ∂F/∂xⱼ|, to which its rounding is relative.
  Eigen::ArrayXd terms_;
  Eigen::MatrixXd slopes_;
  Eigen::MatrixXd errors_;
  Eigen::MatrixXd curvatures_;
  Vector start_sizes_;
  Vector objective_lengths_;
  /// Each variable's step, and the range of |xⱼ| in which it is reused. That is empty if no single
  /// step suits all functions.
  Vector steps_;
  Vector reuse_from_;
  Vector reuse_to_;
};

}  // namespace karush
