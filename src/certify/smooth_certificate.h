#pragma once

#include <Eigen/Core>

#include "karush/certificate.h"
#include "problem/qp_problem.h"

namespace karush {

/// A smooth problem to first order at one point. The constraints c are h, then g.
struct Linearisation {
  double f = 0;
  Vector c;
  Eigen::Index equalities = 0;
  Vector gradient;
  /// The constraints' gradients, one column for each.
  Eigen::MatrixXd normals;

  [[nodiscard]] Eigen::Index inequalities() const { return c.size() - equalities; }
};

/// What counts as zero, entry by entry, in the problem's own units.
struct SmoothTolerances {
  /// ∂L/∂xⱼ may be this share of its terms, |∂f/∂xⱼ| + Σ|vᵢ ∂cᵢ/∂xⱼ|.
  double relative = 0;
  /// Those terms can all vanish at the answer, so each slope may also be off by this much. One row
  /// for each variable, and a column for f and for each constraint.
  Eigen::MatrixXd slopes;
  /// A constraint within this of 0 holds, and is active.
  Vector values;
  /// A typical size of each variable, by which the slopes of different variables are compared.
  Vector sizes;
};

struct SmoothCheck {
  /// Its status is `optimal` or `not_optimal`.
  Certificate certificate;
  /// The worst ratio of a residual to its tolerance. At most 1 is optimal.
  double excess = 0;
};

/// The tolerance of each ∂L/∂xⱼ, for the multipliers v.
Vector stationarity_tolerances(const Linearisation& at, const Vector& v,
                               const SmoothTolerances& tolerances);

/// The five conditions, for the multipliers v of the constraints c.
SmoothCheck certify(const Linearisation& at, const Vector& v, const SmoothTolerances& tolerances);

}  // namespace karush
