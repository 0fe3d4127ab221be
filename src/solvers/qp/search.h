#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "certify/qp_certificate.h"
#include "solvers/qp/interior_point.h"
#include "solvers/qp/refinement.h"
#include "solvers/qp/settings.h"

namespace karush {

/// A scaled problem with its ordering and factors, which one solve can leave for the next.
class QpWorkspace {
 public:
  QpWorkspace() = default;
  QpWorkspace(const QpWorkspace&) = delete;
  QpWorkspace& operator=(const QpWorkspace&) = delete;

  void load(const QpProblem& problem, const QpUnits& units);
  void load(QpProblem scaled, QpFrame frame);

  /// Takes the q and d of a problem that is otherwise the last one. False if that one is gone.
  bool reload_vectors(const QpProblem& problem);
  /// Must be called if the next problem differs from the last in more than q and d.
  void forget_matrices() { has_matrices_ = false; }

  [[nodiscard]] const QpFrame& frame() const { return frame_; }
  [[nodiscard]] const QpProblem& scaled() const { return scaled_; }
  [[nodiscard]] KktSystem& system() { return system_; }

 private:
  QpFrame frame_;
  QpProblem scaled_;
  KktSystem system_;
  bool has_matrices_ = false;
};

struct CheckedPoint {
  QpPoint point;
  QpCheck check;

  [[nodiscard]] bool is_optimal() const {
    return point.x.size() > 0 && check.certificate.status == Status::optimal;
  }
};

/// Runs the two methods on the workspace's scaled problem, and checks their points on the user's.
/// Each returns whether it solved the scaled problem, or found a point that passes.
class QpSearch {
 public:
  QpSearch(const QpProblem& problem, QpWorkspace& workspace, const QpOptions& options,
           ThreadPool& pool)
      : problem_(problem), workspace_(workspace), options_(options), pool_(pool) {}

  /// `start` is scaled.
  bool run_active_set(QpPoint start, QpSettings::ActiveSetRun run);

  /// Goes on until `patience` steps in a row have not halved the distance.
  bool run_interior_point(InteriorPoint& method, int patience);

  /// The limit that has been reached, if any.
  std::optional<Status> limit();

  /// The point to return, and the last answer of a method, which is the one to refine.
  CheckedPoint best;
  CheckedPoint latest;
  /// The largest entries of the latest x, and of x or v, in the scaled problem.
  double x_length = 0;
  double length = 0;
  /// The least distance of the last interior point.
  double distance = 0;
  std::int64_t steps = 0;

 private:
  /// Takes a scaled point whose inactive rows have the multiplier 0 as the latest.
  void offer(const QpPoint& scaled);
  /// Moves each variable onto a bound that it breaks, and checks the point.
  [[nodiscard]] CheckedPoint checked(QpPoint point) const;
  void keep_if_best(const CheckedPoint& candidate);

  const QpProblem& problem_;
  QpWorkspace& workspace_;
  QpOptions options_;
  ThreadPool& pool_;
  std::vector<BoundRow> bounds_ = find_bounds(problem_);
};

}  // namespace karush
