#include "solvers/qp/qp_solver.h"

#include "certify/qp_certificate.h"
#include "solvers/qp/interior_point.h"
#include "solvers/qp/ray_problems.h"
#include "solvers/qp/scaling.h"

namespace karush {
namespace {

/// If the active set is not yet clear at an optimal point, a few more steps usually make it so.
constexpr int kMostPolishes = 4;
/// A search that has slowed down this close to the tolerance may be finished by a polish.
constexpr double kNearEnoughToPolish = 1e6;

/// Runs the interior-point method, checks each point on the unscaled problem, and keeps the best.
class Search {
 public:
  Search(const QpProblem& problem, const QpOptions& options, ThreadPool& pool)
      : problem_(problem),
        options_(options),
        monitor_(pool.monitor()),
        scaled_(problem),
        method_(scaled_.problem, pool),
        best_(scaled_.unscale(method_.point())),
        best_check_(check_point(problem, best_, options)) {}

  /// Iterates until `patience` steps in a row have not halved the best excess, or to an end.
  Status run(int patience) {
    double to_beat = best_check_.excess / 2;
    int polishes = 0;
    for (int idle = 0; idle < patience; ++idle) {
      if (best_check_.excess <= 1 && (polish() || ++polishes == kMostPolishes)) break;
      monitor_.poll();
      if (monitor_.stopped()) return ending(monitor_.reason());
      if (steps_ >= options_.max_iter) return ending(Status::iteration_limit);
      if (!method_.step() && !monitor_.stopped()) break;
      ++steps_;
      const QpCheck check = offer(method_.point());
      monitor_.record(1, check.certificate.kkt_violation, options_.tol);
      if (check.excess < to_beat) {
        to_beat = check.excess / 2;
        idle = 0;
      }
      if (idle % 4 == 3 && best_check_.excess < kNearEnoughToPolish && polish()) break;
    }
    return ending(Status::precision_limit);
  }

  [[nodiscard]] bool seen_feasible() const { return seen_feasible_; }

  [[nodiscard]] QpOutcome outcome(Status status) const {
    QpOutcome outcome{.point = best_, .ray = {}, .certificate = best_check_.certificate};
    outcome.certificate.status = status;
    outcome.certificate.iterations = steps_;
    return outcome;
  }

 private:
  [[nodiscard]] Status ending(Status otherwise) const {
    return best_check_.excess <= 1 ? Status::optimal : otherwise;
  }

  QpCheck offer(const QpPoint& scaled_point, bool preferred = false) {
    QpPoint point = scaled_.unscale(scaled_point);
    const QpCheck check = check_point(problem_, point, options_);
    seen_feasible_ = seen_feasible_ || check.infeasibility <= 1;
    if (check.excess < best_check_.excess || (preferred && check.excess <= 1)) {
      best_ = std::move(point);
      best_check_ = check;
    }
    return check;
  }

  bool polish() {
    const std::optional<QpPoint> polished = method_.polish();
    const double excess = polished ? offer(*polished, true).excess : kInfinity;
    return excess <= 1 || offer(method_.trim(), true).excess <= 1;
  }

  const QpProblem& problem_;
  QpOptions options_;
  Monitor& monitor_;
  ScaledProblem scaled_;
  InteriorPoint method_;
  QpPoint best_;
  QpCheck best_check_;
  bool seen_feasible_ = false;
  std::int64_t steps_ = 0;
};

constexpr int kStepsToSuspect = 20;
constexpr int kStepsToGiveUp = 50;
constexpr QpOptions kRayAccuracy{.tol = 1e-12, .rtol = 1e-12};

/// A ray from the iterates would be only as exact as they have diverged, so each kind comes from
/// a problem of its own that always has an optimum.
std::optional<QpOutcome> find_ray(const QpProblem& problem, const Search& search,
                                  const QpOptions& options, ThreadPool& pool) {
  const auto least_violation = [&] {
    const QpPoint point = search_optimum(least_violation_problem(problem), kRayAccuracy, pool);
    return QpPoint{.x = point.x.head(problem.variables()), .v = point.v.head(problem.rows())};
  };
  std::optional<QpPoint> point;
  if (!search.seen_feasible()) {
    point = least_violation();
    if (const auto proof = check_infeasibility(problem, point->v)) {
      return QpOutcome{.point = {.x = {}, .v = point->v}, .ray = {}, .certificate = *proof};
    }
  }
  Vector ray = search_optimum(steepest_ray_problem(problem), kRayAccuracy, pool).x;
  const auto proof = check_unboundedness(problem, ray);
  if (!proof) return {};
  if (!point) point = least_violation();  // The search's own points are far down the ray.
  point->v.setZero();
  if (check_point(problem, *point, options).infeasibility > 1) return {};
  return QpOutcome{.point = *point, .ray = ray, .certificate = *proof};
}

}  // namespace

QpPoint search_optimum(const QpProblem& problem, const QpOptions& options, ThreadPool& pool) {
  Search search(problem, options, pool);
  return search.outcome(search.run(kStepsToSuspect)).point;
}

QpOutcome solve(const QpProblem& problem, const QpOptions& options, ThreadPool& pool) {
  Search search(problem, options, pool);
  Status status = search.run(kStepsToSuspect);
  if (status == Status::precision_limit) {
    if (std::optional<QpOutcome> proof = find_ray(problem, search, options, pool)) {
      proof->certificate.iterations = search.outcome(status).certificate.iterations;
      return *proof;
    }
    status = search.run(kStepsToGiveUp);
  }
  return search.outcome(status);
}

}  // namespace karush
