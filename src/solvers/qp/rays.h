#pragma once

// A ray from the iterates would be only as exact as they have diverged. So each kind comes from an
// LP of its own that always has an optimum, and whose refined answer is exact enough to be a proof.

#include <optional>

#include "solvers/qp/qp_solver.h"

namespace karush {

/// With the status `infeasible`, and the checked ray as its multipliers.
std::optional<QpOutcome> prove_infeasible(const QpProblem& problem, ThreadPool& pool);

/// A checked ray along which the objective falls, so that there is no optimum. It has the status
/// `unbounded`, but lacks the feasible point that this claim also needs.
std::optional<QpOutcome> find_descent_ray(const QpProblem& problem, ThreadPool& pool);

}  // namespace karush
