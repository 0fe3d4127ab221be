#pragma once

#include <optional>
#include <vector>

#include "karush/certificate.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"

namespace karush {

/// The kinds of ray that a point does not rule out. A ray may gain as large a share of its terms as
/// the point's residuals, with their rounding, are of the data alone.
struct QpDoubts {
  /// From a row's residual.
  bool infeasible = false;
  /// From a variable's.
  bool unbounded = false;
};

/// Each ratio is the worst of a figure to what the options allow it, so at most 1 passes.
struct QpCheck {
  /// Its status is `optimal` or `not_optimal`.
  Certificate certificate;
  double excess = 0;
  /// For feasibility alone.
  double infeasibility = 0;
  /// With the whole of `tol` allowed to every figure, however small its terms. It proves nothing,
  /// and serves to rank points that fail.
  double absolute_excess = 0;
  QpDoubts doubts{};
  /// The inequalities whose slack is no more than their violation might be.
  std::vector<int> active{};
};

/// Judges each row, each variable and the gap beside its own largest term s: the residual may be
/// rtol·s + tol·min(1, s). The units give s a floor only where the data have no constant term,
/// since all the other terms may then vanish at the answer. They must be this problem's own, or
/// empty. Empty units give no floor, so a point that passes with them passes with any.
QpCheck check_point(const QpProblem& problem, const QpUnits& units, const QpPoint& point,
                    const QpOptions& options);

/// Farkas: if v is non-negative on the inequalities, Mᵀv = 0 and dᵀv < 0, no x is feasible. Each
/// entry of Mᵀv must vanish beside its own terms. Scales v to dᵀv = −1. Empty if it proves nothing.
std::optional<Certificate> check_infeasibility(const QpProblem& problem, const QpUnits& units,
                                               Vector& v);

/// If Pr = 0, qᵀr < 0, and Mr is 0 on the equalities and at most 0 on the rest, the objective
/// falls for ever along r. Judged in the same way. Scales r to qᵀr = −1.
std::optional<Certificate> check_unboundedness(const QpProblem& problem, const QpUnits& units,
                                               Vector& r);

}  // namespace karush
