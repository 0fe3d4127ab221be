#pragma once

#include "problem/qp_problem.h"

namespace karush {

/// The LP that minimises the sum of the rows' violations. Its variables and its rows begin with
/// the problem's own. If its optimum is above 0, those rows' multipliers prove infeasibility.
QpProblem least_violation_problem(const QpProblem& problem);

/// The LP that minimises qᵀr over the directions in the unit box that keep any feasible point
/// feasible and have Pr = 0. If its optimum is below 0, r proves unboundedness.
QpProblem steepest_ray_problem(const QpProblem& problem);

}  // namespace karush
