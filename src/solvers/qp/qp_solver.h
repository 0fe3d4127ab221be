#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"
#include "solvers/qp/kkt/kkt_system.h"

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

/// What one solve leaves for the next: the scaled problem, and its ordering and factors.
class QpWorkspace {
 public:
  QpWorkspace() = default;
  QpWorkspace(const QpWorkspace&) = delete;
  QpWorkspace& operator=(const QpWorkspace&) = delete;

  /// Requires a convex problem, or nearly so. Active-set steps from `start` come first, and the
  /// interior-point method is the fallback.
  QpOutcome solve(const QpProblem& problem, const std::optional<QpPoint>& start,
                  const QpOptions& options, ThreadPool& pool);

  /// Must be called if the next problem differs from the last in more than q and d.
  void forget_matrices() { has_matrices_ = false; }

  /// Scales the problem, and hands it to the linear system.
  void load(const QpProblem& problem, QpUnits units);
  [[nodiscard]] const QpUnits& units() const { return units_; }
  [[nodiscard]] KktSystem& system() { return system_; }

 private:
  QpUnits units_;
  QpProblem scaled_;
  KktSystem system_;
  bool has_matrices_ = false;
};

/// The best point that the method finds, with no search for a ray. For a caller that checks the
/// point itself, and so may give a tolerance that float64 cannot reach.
QpPoint search_optimum(const QpProblem& problem, const QpOptions& options, ThreadPool& pool);

/// The same for a problem that is equilibrated already.
QpPoint search_scaled_optimum(const QpProblem& problem, const QpOptions& options, ThreadPool& pool);

/// The values, with 0 for each whose absolute value is at most `noise`.
inline Vector without_noise(const Vector& values, double noise) {
  return (values.array().abs() > noise).select(values, 0);
}

/// Puts each variable that breaks a bound on it.
void move_within_bounds(const QpProblem& problem, const std::vector<BoundRow>& bounds, Vector& x);

}  // namespace karush
