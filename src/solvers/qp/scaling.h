#pragma once

#include "problem/qp_problem.h"

namespace karush {

/// Units in which the matrices' rows and columns, and typical entries of q and d, have about
/// size 1. They follow the user's units, so the scaled problem hardly depends on those. All are
/// powers of two, so scaling rounds nothing.
QpUnits equilibrate(const QpProblem& problem);

/// The same, for a problem whose answer is near a given point. The point's entries may differ by
/// factors that the data do not show, as along the path of an unstable system.
QpUnits equilibrate_near(const QpProblem& problem, const QpUnits& units, const QpPoint& point);

/// The problem, or a point, in those units.
QpProblem scale(const QpProblem& problem, const QpUnits& units);

/// Writes q and d alone.
void scale_vectors(const QpProblem& problem, const QpUnits& units, QpProblem& scaled);

QpPoint scale(const QpPoint& point, const QpUnits& units);
QpPoint unscale(const QpPoint& point, const QpUnits& units);

}  // namespace karush
