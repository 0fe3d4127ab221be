#pragma once

#include "karush/certificate.h"
#include "problem/linear_problem.h"

namespace karush {

/// Evaluates the primal at (w, b) and the dual at β, each from the data. The status is `optimal` if
/// β is feasible and the gap is at most `tolerance` times the primal, and `otherwise` if not. Where
/// rounding could decide it, `not_optimal` becomes `precision_limit`.
Certificate certify(const LinearProblem& problem, const LinearPoint& point, double tolerance,
                    Status otherwise, ThreadPool& pool);

}  // namespace karush
