#pragma once

#include "base/thread_pool.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"

namespace karush {

struct QpOutcome {
  /// If the problem is infeasible, v is the ray that proves it.
  QpPoint point;
  /// Set if the problem is unbounded.
  Vector ray;
  Certificate certificate;
};

/// Requires a convex problem, or nearly so.
QpOutcome solve(const QpProblem& problem, const QpOptions& options, ThreadPool& pool);

/// The best point that the method finds, with no search for a ray. For a caller that judges the
/// point for itself, and may so ask for more digits than there are.
QpPoint search_optimum(const QpProblem& problem, const QpOptions& options, ThreadPool& pool);

}  // namespace karush
