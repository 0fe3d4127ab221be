#include "solvers/qp/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "problem/qp_problem.h"
#include "solvers/qp/kkt/kkt_system.h"
#include "solvers/qp/scaling.h"
#include "solvers/qp/settings.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

/// A primal-dual active-set method (Hintermüller, Ito and Kunisch, 2002). A step solves the problem
/// with the active rows as equalities and the rest left out. Then violated rows join the set, and
/// rows with negative multipliers leave it. From a good guess a few steps end at the optimum, with
/// each variable exactly on its active bound. From a bad one it may cycle.
class ActiveSetMethod {
 public:
  /// The first set has the equalities, and the rows whose multiplier is not 0.
  ActiveSetMethod(KktSystem& system, QpPoint start, ThreadPool& pool)
      : system_(system),
        problem_(system.problem()),
        pool_(pool),
        point_(std::move(start)),
        active_(point_.v.array() != 0),
        diagonal_(problem_.variables() + problem_.rows()) {
    active_.head(problem_.equalities) = true;
  }

  /// False if the system could not be factorised, even with more regularisation.
  [[nodiscard]] bool step(double regularisation) {
    change_set();
    fix_variables();
    // Dependent rows leave pivots as small as the regularisation, which rounding can turn into 0.
    while (!system_.factorise(diagonal_, regularisation, pool_)) {
      regularisation *= 100;
      if (regularisation > kQp.most_active_set_regularisation || pool_.monitor().stopped())
        return false;
    }

    // Proximal steps stay near the last point where the active set leaves x or v open.
    double residual = update_residuals();
    // Refining a solve pays only once a plain one has shown the factors to be inaccurate.
    bool plain = true;
    for (int step = 0; step < 10; ++step) {
      const double x = 1 + largest(point_.x);
      const double v = 1 + largest(point_.v);
      const double goal = plain ? kInfinity : 1e-3 * residual * std::min(x, v);
      const Vector change =
          system_.solve(right_, {.upper_weight = x, .lower_weight = v, .goal = goal});
      point_.x += change.head(problem_.variables());
      point_.v += change.tail(problem_.rows());
      const double before = std::exchange(residual, update_residuals());
      find_wrong_rows();
      if (!std::isfinite(residual)) return false;
      const double rounding = kEpsilon<double> * std::min(1.0, largest(point_.x));
      if (residual <= (plain && step > 0 ? 100 : 2) * rounding) break;
      // The set is clearly wrong, and more digits would not change that.
      if (error_ > 1e-5 && residual < 1e-4 * error_) break;
      if (step > 0 && !(residual < before / 2)) break;
      plain = step == 0 && residual < 1e-7 * before;
    }
    return true;
  }

  /// How many rows the last step found on the wrong side of the set, and the worst of their
  /// violations and negative multipliers.
  [[nodiscard]] int changes() const { return static_cast<int>(wrong_rows_.size()); }
  [[nodiscard]] double error() const { return error_; }

  /// Whether the set is right, and its equations hold but for rounding in the largest terms.
  [[nodiscard]] bool has_converged() const {
    return changes() == 0 &&
           largest(right_) <=
               kQp.equation_rounding * (1 + std::min(largest(point_.x), largest(point_.v)));
  }

  /// With 0 for negative multipliers.
  [[nodiscard]] QpPoint point() const {
    QpPoint point = point_;
    point.v.tail(problem_.inequalities()) = point.v.tail(problem_.inequalities()).cwiseMax(0);
    return point;
  }

 private:
  void change_set() {
    for (const int i : wrong_rows_) {
      active_[i] = !active_[i];
      // A violated bound takes its variable from any other bound.
      point_.v[i] = active_[i] && problem_.is_bound(i) ? kInfinity : 0;
    }
  }

  void fix_variables() {
    const Eigen::Index n = problem_.variables();
    diagonal_.head(n).setZero();
    diagonal_.tail(problem_.rows()) =
        active_.select(0, Vector::Constant(problem_.rows(), kInfinity));
    // Of one variable's active bounds, an equality stays, or else the largest multiplier's.
    std::vector<int> chosen(n, -1);
    for (const auto [row, column, value] : system_.bounds()) {
      int& other = chosen[column];
      if (!active_[row]) continue;
      if (other < 0 || (other >= problem_.equalities && point_.v[row] > point_.v[other]))
        other = row;
    }
    active_bounds_.clear();
    for (const BoundRow& bound : system_.bounds()) {
      diagonal_[n + bound.row] = kInfinity;
      point_.v[bound.row] = 0;
      active_[bound.row] = chosen[bound.column] == bound.row;
      if (!active_[bound.row]) continue;
      active_bounds_.push_back(bound);
      diagonal_[bound.column] = kInfinity;
      point_.x[bound.column] = problem_.d[bound.row] / bound.value + 0.0;  // Never −0.
    }
  }

  /// Sets the active bounds' multipliers, and the residuals. Returns the largest that is left.
  double update_residuals() {
    for (const BoundRow& bound : active_bounds_) point_.v[bound.row] = 0;
    residuals_ = negative_residuals(problem_, point_);
    for (const auto [row, column, value] : active_bounds_)
      point_.v[row] = residuals_[column] / value;
    right_ = (diagonal_.array() == 0).select(residuals_, 0);
    return largest(right_);
  }

  void find_wrong_rows() {
    wrong_rows_.clear();
    error_ = 0;
    for (auto i = static_cast<int>(problem_.equalities); i < problem_.rows(); ++i) {
      const double wrongness = active_[i] ? -point_.v[i] : -residuals_[problem_.variables() + i];
      if (!(wrongness > kQp.set_rounding)) continue;
      wrong_rows_.push_back(i);
      error_ = std::max(error_, wrongness);
    }
  }

  KktSystem& system_;
  const QpProblem& problem_;
  ThreadPool& pool_;
  QpPoint point_;
  Eigen::Array<bool, Eigen::Dynamic, 1> active_;
  /// At most one for each variable.
  std::vector<BoundRow> active_bounds_;
  /// For the system: infinite for fixed variables, bounds and inactive rows, and otherwise 0.
  Vector diagonal_;
  /// The negative residuals of all rows, and of those in the system.
  Vector residuals_;
  Vector right_;
  std::vector<int> wrong_rows_;
  double error_ = 0;
};

double length_of(const QpPoint& point) { return std::max(largest(point.x), largest(point.v)); }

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
  // A set whose equations contradict each other sends the point far along a ray.
  const double reach = kQp.far_terms * std::max(length_of(start), 1.0);
  ActiveSetMethod method(workspace_.system(), std::move(start), pool_);
  int fewest_changes = std::numeric_limits<int>::max();
  for (int step = 0, idle = 0; step < run.steps && idle < run.idle_steps; ++step, ++idle) {
    if (run.counts ? limit().has_value() : pool_.monitor().stopped()) break;
    steps += run.counts ? 1 : 0;
    if (!method.step(run.regularisation)) break;
    if (method.error() < kQp.worth_checking) {
      const QpPoint point = method.point();
      if (length_of(point) > reach) break;
      offer(point);
    }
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
  length = length_of(scaled);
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
