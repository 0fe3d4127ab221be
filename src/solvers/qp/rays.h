#pragma once

// A ray from the iterates would be only as exact as they have diverged, so each kind comes from a
// problem of its own that always has an optimum.

#include <optional>

#include "certify/qp_certificate.h"
#include "solvers/qp/qp_solver.h"

namespace karush {

struct RaySearch {
  /// Checked, with the status `infeasible` or `unbounded`.
  std::optional<QpOutcome> proof{};
  /// Whether the objective falls along a checked ray. There is then no optimum, though the proof of
  /// unboundedness also needs a feasible point.
  bool has_descent = false;
};

/// Looks for the kinds of ray in `doubts`.
RaySearch find_ray(const QpProblem& problem, const QpUnits& units, QpDoubts doubts,
                   const QpOptions& options, ThreadPool& pool);

}  // namespace karush
