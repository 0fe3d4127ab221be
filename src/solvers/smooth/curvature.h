#pragma once

// The second-order test. A Kuhn-Tucker point is a local minimum if the Lagrangian curves upwards in
// every direction that keeps the constraints with multipliers. In any other direction, f may fall.

#include <functional>
#include <optional>
#include <vector>

#include "solvers/smooth/evaluator.h"

namespace karush {

/// A feasible point at which an iteration ended.
struct Endpoint {
  Minimum minimum;
  /// How much of f may be due to rounding, or to the constraints' residuals.
  double error = 0;
  /// The multipliers, with those of the bounds.
  Vector v;
  /// For each variable, its size or the distance over which it changes f by |f|, whichever is more.
  Vector lengths;

  [[nodiscard]] Vector x() const { return Vector::Map(minimum.x.data(), std::ssize(minimum.x)); }
  [[nodiscard]] double f() const { return minimum.report.certificate.primal_objective; }
};

/// The directions at x in which the Lagrangian does not clearly curve upwards, the lowest first.
/// `units` should scale its Hessian's diagonal to about 1.
std::vector<Vector> flat_or_falling_directions(Evaluator& evaluator, const Vector& x,
                                               const Linearisation& at, const Vector& v,
                                               Vector units);

/// Iterates from a start. Gives nothing if that ends at an infeasible point.
using Restart = std::function<std::optional<Endpoint>(const Vector& start)>;

struct Descent {
  /// The lowest point found, if it is lower by more than the share `tol` of f.
  std::optional<Endpoint> lower{};
  /// Whether a fall of that size could have been missed.
  bool is_inconclusive = false;
};

/// Follows each direction both ways, in ever longer steps, with an iteration after each. From a
/// saddle that leads downhill. In a valley whose slope is lost in the gradient's rounding, it leads
/// back to the floor, where f itself shows the slope.
Descent follow_directions(const Endpoint& from, const std::vector<Vector>& directions, double tol,
                          const Restart& restart);

}  // namespace karush
