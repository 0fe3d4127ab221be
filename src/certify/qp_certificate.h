#pragma once

// One rule proves every answer: each sum that should be 0 is at most `kQpBackwardError` times the
// sum of its terms' absolute values. The answer is then exact for data that differ from the given
// ones by at most that share of each number (Oettli and Prager, 1964). No unit or origin can change
// that.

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

}  // namespace karush
