#pragma once

#include <optional>

#include "karush/certificate.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"

namespace karush {

struct QpCheck {
  /// Its status is `optimal` or `not_optimal`.
  Certificate certificate;
  /// The worst ratio of a figure to what the options allow it. At most 1 is optimal.
  double excess = 0;
  /// The same for feasibility alone.
  double infeasibility = 0;
};

QpCheck check_point(const QpProblem& problem, const QpPoint& point, const QpOptions& options);

/// Farkas: if v is non-negative on the inequalities, Mᵀv = 0 and dᵀv < 0, no x is feasible.
/// Scales v to dᵀv = −1. Empty if it proves nothing.
std::optional<Certificate> check_infeasibility(const QpProblem& problem, Vector& v);

/// If Pr = 0, qᵀr < 0, and Mr is 0 on the equalities and at most 0 on the rest, the objective
/// falls for ever along r. Scales r to qᵀr = −1. Empty if it proves nothing.
std::optional<Certificate> check_unboundedness(const QpProblem& problem, Vector& r);

}  // namespace karush
