#pragma once

// One rule proves every answer: each sum that should be 0 is at most `kQpBackwardError` times the
// sum of its terms' absolute values. The answer is then exact for data that differ from the given
// ones by at most that share of each number (Oettli and Prager, 1964). No unit or origin can change
// that.

#include <Eigen/Core>
#include <optional>

#include "karush/certificate.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"

namespace karush {

/// A few roundings. Storing the exact answer in float64 can already cost 1.1e-16.
inline constexpr double kQpBackwardError = 1e-15;

/// Each vector has an entry for each variable, and then for each row.
struct QpCheck {
  /// Its status is `optimal` or `not_optimal`.
  Certificate certificate;
  /// Px + q + Mᵀv, then Mx − d.
  Vector residuals;
  /// Their sizes, but 0 for the slack of an inequality whose multiplier is 0.
  Vector errors;
  /// The sums of their terms' absolute values.
  Vector terms;
  /// The largest error that the rule and the options allow.
  Vector allowed;
  /// The worst ratio of an error or the gap to what the options alone allow.
  double excess = 0;
};

QpCheck check_point(const QpProblem& problem, const QpPoint& point, const QpOptions& options);

/// Farkas: if v is non-negative on the inequalities, Mᵀv = 0 and dᵀv < 0, no x is feasible. Scales
/// v to dᵀv = −1. Empty if it proves nothing.
std::optional<Certificate> check_infeasibility(const QpProblem& problem, Vector& v);

/// If Pr = 0, qᵀr < 0, and Mr is 0 on the equalities and at most 0 on the rest, the objective
/// falls for ever along r. Scales r to qᵀr = −1.
std::optional<Certificate> check_unboundedness(const QpProblem& problem, Vector& r);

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
