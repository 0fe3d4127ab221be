#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"
#include "solvers/qp/search.h"

namespace karush {

struct QpOutcome {
  /// If the problem is infeasible, v is the ray that proves it.
  QpPoint point;
  /// Set if the problem is unbounded.
  Vector ray;
  Certificate certificate;
  /// The inequalities that hold with equality, to within the tolerance.
  std::vector<int> active{};
};

/// Requires a convex problem, or nearly so. Active-set steps from `start` come first, and the
/// interior-point method is the fallback. The answer is then refined until it passes the check.
QpOutcome solve_and_refine(const QpProblem& problem, const std::optional<QpPoint>& start,
                           const QpOptions& options, QpWorkspace& workspace, ThreadPool& pool);

/// The same for an equilibrated problem that is known to have an optimum, so no ray is looked for.
QpPoint refined_optimum(const QpProblem& problem, ThreadPool& pool);

/// The first answer alone, which is accurate relative to its largest terms. The caller must check
/// it. `guess` is empty, or multipliers from which active-set steps start.
QpPoint rough_optimum(const QpProblem& problem, ThreadPool& pool, const Vector& guess = {});

/// The problem in which the first `count` rows, which must include the equalities, may be violated
/// at `price` for each unit. Its variables and its rows begin with the problem's own.
QpProblem with_elastic_rows(QpProblem problem, Eigen::Index count, double price);

}  // namespace karush
