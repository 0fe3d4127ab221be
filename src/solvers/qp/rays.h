#pragma once

// A ray from the iterates would be only as exact as they have diverged, so each kind comes from a
// problem of its own that always has an optimum.

#include <optional>

#include "solvers/qp/qp_solver.h"

namespace karush {

/// A checked proof that the problem is infeasible or unbounded, if one is found.
std::optional<QpOutcome> find_ray(const QpProblem& problem, const QpUnits& units,
                                  const QpOptions& options, ThreadPool& pool);

}  // namespace karush
