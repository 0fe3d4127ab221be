#pragma once

// Iterative refinement (Gleixner, Steffy and Wolter, 2016; Weber, Sager and Gleixner, 2019). A
// solve is accurate only relative to the largest numbers in its problem. So the origin moves to its
// answer, the residuals there become the data of a new problem with the same matrices, and that one
// is solved in units as small as the errors that are left.

#include <algorithm>

#include "certify/qp_certificate.h"
#include "problem/qp_problem.h"

namespace karush {

/// How the points of a scaled problem stand for those of the user's.
struct QpFrame {
  QpUnits units;
  /// Empty for the user's own origin.
  QpPoint origin{};

  [[nodiscard]] bool is_residual() const { return origin.x.size() > 0; }

  /// An inequality that is clearly inactive at the point loses the origin's multiplier too.
  [[nodiscard]] QpPoint restore(const QpProblem& scaled, const QpPoint& point) const;
};

/// The largest errors that are left to correct, in some units.
struct QpErrors {
  double primal;
  double dual;

  [[nodiscard]] double worst() const { return std::max(primal, dual); }
};

QpErrors errors_left(const QpCheck& check, const QpUnits& units);

/// The units of `scaled`, changed so that the worst error becomes 1 / `headroom`. If the error is
/// in the multipliers alone, x keeps its units, as it may still have far to go; and the reverse.
QpUnits magnified(const QpProblem& scaled, QpUnits units, const QpErrors& errors, double headroom);

struct ResidualProblem {
  QpFrame frame;
  QpProblem scaled;
  /// The point that it refines.
  QpPoint start;
};

/// `check` is that of the point.
ResidualProblem residual_problem(const QpProblem& problem, const QpPoint& point,
                                 const QpCheck& check, const QpUnits& units);

/// A sum whose terms should all be 0 passes only if they are exactly 0. This clears each entry of
/// the point that is as small as noise and adds to a sum that fails. False if there is none.
bool clear_noise(const QpProblem& problem, const QpCheck& check, const QpUnits& units,
                 QpPoint& point);

}  // namespace karush
