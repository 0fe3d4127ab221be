#include "solvers/qp/search.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "solvers/qp/active_set.h"
#include "solvers/qp/scaling.h"

namespace karush {
namespace {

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

}  // namespace

void QpWorkspace::load(const QpProblem& problem, const QpUnits& units) {
  load(scale(problem, units), QpFrame{.units = units});
}

void QpWorkspace::load(QpProblem scaled, QpFrame frame) {
  has_matrices_ = false;
  frame_ = std::move(frame);
  scaled_ = std::move(scaled);
  system_.set_problem(scaled_);
  has_matrices_ = !frame_.is_residual();
}

bool QpWorkspace::reload_vectors(const QpProblem& problem) {
  if (has_matrices_) scale_vectors(problem, frame_.units, scaled_);
  return has_matrices_;
}

bool QpSearch::run_active_set(QpPoint start, QpSettings::ActiveSetRun run) {
  ActiveSetMethod method(workspace_.system(), std::move(start), pool_);
  int fewest_changes = std::numeric_limits<int>::max();
  for (int step = 0, idle = 0; step < run.steps && idle < run.idle_steps; ++step, ++idle) {
    if (run.counts ? limit().has_value() : pool_.monitor().stopped()) break;
    steps += run.counts ? 1 : 0;
    if (!method.step(run.regularisation)) break;
    if (method.error() < kQp.worth_checking) offer(method.point());
    if (best.is_optimal() || method.has_converged()) return true;
    if (method.changes() == 0) break;
    if (method.changes() < fewest_changes) idle = -1;
    fewest_changes = std::min(fewest_changes, method.changes());
  }
  return false;
}

bool QpSearch::run_interior_point(InteriorPoint& method, int patience) {
  Halving relative;
  Halving absolute;
  double polish_below = kQp.first_polish;
  distance = method.distance();
  QpPoint nearest = method.point();
  QpPoint guess = method.guess_active_set();
  for (int idle = 0; idle < patience && distance > kQp.converged; ++idle) {
    if (limit() || !method.step()) break;
    ++steps;
    const double now = method.distance();
    pool_.monitor().record(1, now, kQp.converged);
    if (relative.is_reached_by(now)) idle = 0;
    if (absolute.is_reached_by(method.absolute_distance())) idle = 0;
    if (now < distance) {
      distance = now;
      nearest = method.point();
      guess = method.guess_active_set();
    }
    if (now < polish_below || (idle % 4 == 3 && now < kQp.stalled_polish)) {
      polish_below = std::min(polish_below, now / kQp.gain_between_polishes);
      QpSettings::ActiveSetRun run = kQp.polishing;
      run.regularisation = std::max(run.regularisation, method.least_regularisation());
      if (run_active_set(method.guess_active_set(), run)) return true;
    }
  }
  keep_if_best(checked(workspace_.frame().restore(workspace_.scaled(), nearest)));
  offer(guess);
  return best.is_optimal() || distance <= kQp.converged;
}

std::optional<Status> QpSearch::limit() {
  pool_.monitor().poll();
  if (pool_.monitor().stopped()) return pool_.monitor().reason();
  if (steps >= options_.max_iter) return Status::iteration_limit;
  return {};
}

void QpSearch::offer(const QpPoint& scaled) {
  const QpUnits& units = workspace_.frame().units;
  x_length = largest(scaled.x);
  length = std::max(x_length, largest(scaled.v));
  QpPoint point = workspace_.frame().restore(workspace_.scaled(), scaled);
  for (const auto [row, column, value] : bounds_) {
    const double bound = problem_.d[row] / value + 0.0;
    if (point.v[row] != 0 && std::abs(point.x[column] - bound) < units.x[column])
      point.x[column] = bound;
  }
  latest = checked(std::move(point));
  keep_if_best(latest);
  if (best.is_optimal()) return;

  CheckedPoint clean = latest;
  for (int pass = 0; pass < kQp.most_clearings; ++pass) {
    if (!clear_noise(problem_, clean.check, units, clean.point)) break;
    clean = checked(std::move(clean.point));
  }
  keep_if_best(clean);
  if (errors_left(clean.check, units).worst() <= errors_left(latest.check, units).worst())
    latest = std::move(clean);
}

CheckedPoint QpSearch::checked(QpPoint point) const {
  for (const auto [row, column, value] : bounds_) {
    if (row < problem_.equalities || value * point.x[column] > problem_.d[row])
      point.x[column] = problem_.d[row] / value + 0.0;  // Never −0.
  }
  QpCheck check = check_point(problem_, point, options_);
  return {std::move(point), std::move(check)};
}

void QpSearch::keep_if_best(const CheckedPoint& candidate) {
  if (best.is_optimal()) return;
  if (best.point.x.size() == 0 || candidate.is_optimal() ||
      candidate.check.excess < best.check.excess)
    best = candidate;
}

}  // namespace karush
