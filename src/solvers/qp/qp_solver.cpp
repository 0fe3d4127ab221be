#include "solvers/qp/qp_solver.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "certify/qp_certificate.h"
#include "solvers/qp/active_set.h"
#include "solvers/qp/interior_point.h"
#include "solvers/qp/rays.h"
#include "solvers/qp/scaling.h"

namespace karush {
namespace {

/// Steps without progress after which a ray is looked for, and after which the search ends.
constexpr int kStepsToSuspect = 12;
constexpr int kStepsToGiveUp = 30;

/// The interior point's distance from the optimum at which its active set is first tried, and the
/// factor by which that must fall before the next try. A stalled search tries from further off.
constexpr double kFirstPolish = 1e-7;
constexpr double kGainBetweenPolishes = 30;
constexpr double kStalledPolish = 1e-4;
/// If the active set is not yet clear at an optimal point, a few more steps usually make it so.
constexpr int kMostFailedPolishes = 3;
constexpr int kMostRestarts = 2;

/// How long the active-set method may go on.
struct ActiveSetLimits {
  int steps;
  /// Steps in a row that do not lower the number of rows that change sides.
  int patience;
  /// Whether the steps count as iterations.
  bool counted;
};

/// Tells when a figure has fallen to half of what it was the last time. A fall below rounding does
/// not count, as iterates that have diverged can go on lowering their complementarity for ever.
class Halving {
 public:
  bool is_reached_by(double figure) {
    if (!(figure < goal_)) return false;
    goal_ = figure > kEpsilon<double> ? figure / 2 : 0;
    return true;
  }

 private:
  double goal_ = kInfinity;
};

/// Runs the two methods on the scaled problem, checks their points on the user's, and keeps the
/// best.
class QpSearch {
 public:
  /// `units` are the problem's own, or empty if it has not been equilibrated yet.
  QpSearch(const QpProblem& problem, QpUnits units, QpWorkspace& workspace,
           const QpOptions& options, ThreadPool& pool)
      : problem_(problem),
        workspace_(workspace),
        units_(std::move(units)),
        options_(options),
        pool_(pool) {}

  /// Active-set steps from an earlier answer. True if they reach the optimum.
  bool resume(const QpPoint& start) {
    ActiveSetMethod method(workspace_.system(), scale(start, workspace_.units()), pool_);
    return finish(method, 1e-10, {.steps = 20, .patience = 4, .counted = true});
  }

  /// Interior-point steps, until `patience` of them in a row have not halved the distance.
  void iterate(InteriorPoint& method, int patience) {
    Halving relative;
    Halving absolute;
    const double near = std::max(kFirstPolish, options_.tol);
    double polish_below = std::max(kFirstPolish, options_.tol / 10);
    for (int idle = 0; idle < patience && !limit() && method.step(); ++idle) {
      ++steps_;
      const double distance = method.distance();
      pool_.monitor().record(1, distance, options_.tol);
      if (relative.is_reached_by(distance)) idle = 0;
      if (absolute.is_reached_by(method.absolute_distance())) idle = 0;
      if (distance < near) offer(method.point());
      if (distance < polish_below || is_optimal() || (idle % 4 == 3 && distance < kStalledPolish)) {
        polish_below = std::min(polish_below, distance / kGainBetweenPolishes);
        if (polish(method)) return;
        if (is_optimal() && ++failed_polishes_ == kMostFailedPolishes) return;
      }
    }
    offer(method.point());
  }

  [[nodiscard]] bool is_optimal() const { return best_check_.excess <= 1; }

  /// Whether the best point passes only beside terms so large that a ray may exist all the same.
  [[nodiscard]] bool is_doubtful() const {
    return is_optimal() && (best_check_.doubts.infeasible || best_check_.doubts.unbounded);
  }

  /// Looks for the rays that the best point leaves possible. Gives the outcome if that ends the
  /// solve.
  std::optional<QpOutcome> look_for_rays() {
    const QpDoubts doubts =
        is_optimal() ? best_check_.doubts : QpDoubts{.infeasible = true, .unbounded = true};
    RaySearch found = find_ray(problem_, own_units(), doubts, options_, pool_);
    if (found.proof) {
      found.proof->certificate.iterations = steps_;
      return found.proof;
    }
    if (!found.has_descent && !pool_.monitor().stopped()) return {};
    // The doubt stands, so the point must not pass.
    best_check_.excess = kInfinity;
    return outcome();
  }

  /// The limit that has been reached, if any.
  std::optional<Status> limit() {
    pool_.monitor().poll();
    if (pool_.monitor().stopped()) return pool_.monitor().reason();
    if (steps_ >= options_.max_iter) return Status::iteration_limit;
    return {};
  }

  [[nodiscard]] bool is_over() { return is_optimal() || limit(); }

  /// The units that the certificate uses. The workspace may have those of an earlier problem, or of
  /// a restart, and their floors could excuse any residual.
  const QpUnits& own_units() {
    if (units_.x.size() == 0) units_ = equilibrate(problem_);
    return units_;
  }

  QpOutcome outcome() {
    QpOutcome outcome{.point = std::move(best_),
                      .ray = {},
                      .certificate = best_check_.certificate,
                      .active = std::move(best_check_.active)};
    if (!is_optimal()) outcome.certificate.status = limit().value_or(Status::precision_limit);
    outcome.certificate.iterations = steps_;
    return outcome;
  }

 private:
  /// Checks a scaled point. An `exact` one replaces any other if it passes.
  QpCheck offer(const QpPoint& scaled, bool exact = false) {
    QpPoint point = unscale(scaled, workspace_.units());
    move_within_bounds(problem_, bounds_, point.x);
    QpCheck check = check_point(problem_, units_, point, options_);
    // Most exact points pass without units, which saves a re-solve the equilibration.
    if (check.excess > 1 && units_.x.size() == 0)
      check = check_point(problem_, own_units(), point, options_);
    const auto rank = [](const QpCheck& c) {
      return std::pair(std::max(c.absolute_excess, 1.0), c.excess);
    };
    if (best_.x.size() == 0 || rank(check) < rank(best_check_) || (exact && check.excess <= 1)) {
      best_ = std::move(point);
      best_check_ = check;
    }
    return check;
  }

  /// Offers a point that is exact but for rounding, which may be all there is in some terms.
  bool offer_exact(const QpPoint& scaled) {
    constexpr double kNoise = 1e-13;
    const QpPoint clean{.x = without_noise(scaled.x, kNoise), .v = without_noise(scaled.v, kNoise)};
    if (offer(clean, true).excess <= 1) return true;
    return (clean.x != scaled.x || clean.v != scaled.v) && offer(scaled, true).excess <= 1;
  }

  bool finish(ActiveSetMethod& method, double regularisation, ActiveSetLimits limits) {
    int fewest_changes = std::numeric_limits<int>::max();
    for (int step = 0, idle = 0; step < limits.steps && idle < limits.patience; ++step, ++idle) {
      if (limits.counted ? limit().has_value() : pool_.monitor().stopped()) break;
      steps_ += limits.counted ? 1 : 0;
      if (!method.step(regularisation)) break;
      if (method.error() < 1e-7 && offer_exact(method.point())) return true;
      if (method.changes() == 0) break;
      if (method.changes() < fewest_changes) idle = -1;
      fewest_changes = std::min(fewest_changes, method.changes());
    }
    return false;
  }

  /// Active-set steps from the interior point's guess.
  bool polish(const InteriorPoint& interior) {
    const QpPoint guess = interior.guess_active_set();
    ActiveSetMethod method(workspace_.system(), guess, pool_);
    return finish(method, std::max(1e-9, interior.least_regularisation()),
                  {.steps = 3, .patience = 1, .counted = false}) ||
           offer_trimmed(guess);
  }

  /// Offers the guess with each variable moved onto its active bound.
  bool offer_trimmed(QpPoint guess) {
    const QpProblem& scaled = workspace_.system().problem();
    for (const auto [row, column, value] : workspace_.system().bounds()) {
      if (guess.v[row] != 0) guess.x[column] = scaled.d[row] / value + 0.0;
    }
    return offer_exact(guess);
  }

  const QpProblem& problem_;
  std::vector<BoundRow> bounds_ = find_bounds(problem_);
  QpWorkspace& workspace_;
  QpUnits units_;
  QpOptions options_;
  ThreadPool& pool_;
  QpPoint best_;
  QpCheck best_check_{.certificate = {}, .excess = kInfinity};
  std::int64_t steps_ = 0;
  int failed_polishes_ = 0;
};

QpPoint search_in_units(const QpProblem& problem, QpUnits units, const QpOptions& options,
                        ThreadPool& pool) {
  QpWorkspace workspace;
  workspace.load(problem, std::move(units));
  QpSearch search(problem, workspace.units(), workspace, options, pool);
  InteriorPoint method(workspace.system(), pool);
  search.iterate(method, kStepsToSuspect);
  return search.outcome().point;
}

}  // namespace

void move_within_bounds(const QpProblem& problem, const std::vector<BoundRow>& bounds, Vector& x) {
  for (const auto [row, column, value] : bounds) {
    if (row < problem.equalities || value * x[column] > problem.d[row]) {
      x[column] = problem.d[row] / value + 0.0;
    }
  }
}

QpPoint search_optimum(const QpProblem& problem, const QpOptions& options, ThreadPool& pool) {
  return search_in_units(problem, equilibrate(problem), options, pool);
}

QpPoint search_scaled_optimum(const QpProblem& problem, const QpOptions& options,
                              ThreadPool& pool) {
  return search_in_units(
      problem, {.x = Vector::Ones(problem.variables()), .rows = Vector::Ones(problem.rows())},
      options, pool);
}

void QpWorkspace::load(const QpProblem& problem, QpUnits units) {
  has_matrices_ = false;
  units_ = std::move(units);
  scaled_ = scale(problem, units_);
  system_.set_problem(scaled_);
  has_matrices_ = true;
}

QpOutcome QpWorkspace::solve(const QpProblem& problem, const std::optional<QpPoint>& start,
                             const QpOptions& options, ThreadPool& pool) {
  const bool reused = has_matrices_;
  reused ? scale_vectors(problem, units_, scaled_) : load(problem, equilibrate(problem));
  QpSearch search(problem, reused ? QpUnits{} : units_, *this, options, pool);
  if (start && search.resume(*start) && !search.is_doubtful()) return search.outcome();

  if (reused) load(problem, search.own_units());
  InteriorPoint method(system_, pool);
  search.iterate(method, kStepsToSuspect);
  if (search.is_over() && !search.is_doubtful()) return search.outcome();
  if (std::optional<QpOutcome> ending = search.look_for_rays()) return *ending;
  if (!search.is_optimal()) search.iterate(method, kStepsToGiveUp);
  QpPoint last = unscale(method.point(), units_);
  for (int restart = 0; restart < kMostRestarts && !search.is_over(); ++restart) {
    load(problem, equilibrate_near(problem, units_, last));
    InteriorPoint again(system_, pool);
    search.iterate(again, kStepsToSuspect);
    last = unscale(again.point(), units_);
  }
  return search.outcome();
}

}  // namespace karush
