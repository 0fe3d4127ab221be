#pragma once

#include <functional>
#include <optional>

#include "karush/smooth.h"
#include "problem/qp_problem.h"

namespace karush {

/// A feasible point at which an iteration ended.
struct Endpoint {
  Minimum minimum;
  /// How much of f may be due to rounding, or to the constraints' residuals.
  double error = 0;
  /// For each variable, |xⱼ| or the distance over which it changes f by |f|, whichever is larger.
  Vector lengths;
  /// For each variable, a move too short to count as reaching another point.
  Vector least_moves;

  [[nodiscard]] Vector x() const { return Vector::Map(minimum.x.data(), std::ssize(minimum.x)); }
  [[nodiscard]] double f() const { return minimum.report.certificate.primal_objective; }
};

/// Whether an iteration may be abandoned at x.
using Abandon = std::function<bool(const Vector& x)>;
/// Iterates from a start. Gives nothing if it was abandoned, or ended at an infeasible point.
using Restart = std::function<std::optional<Endpoint>(const Vector& start, const Abandon& abandon)>;

/// Follows any valley down from a point that meets the Kuhn-Tucker conditions. The status becomes
/// `precision_limit` if f could still be lower by more than the share `tol`.
///
/// Along a valley whose curvatures differ by about 1/ε, the slope is below the gradient's rounding,
/// so the Kuhn-Tucker conditions seem to hold everywhere on its floor. An iteration restarted
/// nearby returns to an isolated minimum, but ends elsewhere on such a floor. The two ends give the
/// valley's direction, along which long steps show in f the slope that the gradient hides.
Minimum search_valleys(Endpoint from, double tol, const Restart& restart);

}  // namespace karush
