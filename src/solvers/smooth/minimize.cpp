// Sequential quadratic programming as in Nocedal and Wright, Numerical Optimization, chapter 18:
// damped BFGS, an elastic subproblem, and a line search on the ℓ₁ merit function with a
// second-order correction.

#include <utility>

#include "base/text.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/smooth/curvature.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

/// Iteration aims this far below the tolerance on x, since a test of one variable at a time says
/// little along a narrow valley. The tolerance itself applies once no more progress is possible.
constexpr double kGoalShare = 1e-3;
/// This many steps that do not grow, with no fall in the merit or the residuals, are a stall.
constexpr int kMostIdleSteps = 6;
constexpr int kMostInfeasibleSteps = 50;
/// The cost of violating a scaled constraint, as a multiple of the scaled objective's slope.
constexpr double kElasticPenalty = 100;
constexpr double kLongestFirstStep = 30;
/// The estimate has predicted a change in the gradient if it is off by less than this share.
constexpr double kPredicted = 1e-4;
constexpr int kMostRestartSteps = 100;
/// What a variable that does not curve is taken to have, as a share of the largest change in f.
constexpr double kLeastCurvature = 1e-6;
constexpr int kMostDescents = 12;
/// Where f has no lower bound, x grows until the tolerances, which grow with it, cover any
/// residual.
constexpr double kRunaway = 1e6;
/// An f within so many times its error is 0, and has nothing left to lose.
constexpr double kZeroMargin = 100;

class Sqp {
 public:
  Sqp(const SmoothProblem& problem, std::span<const double> start, const MinimizeOptions& options,
      ThreadPool& pool)
      : problem_(problem),
        options_(options),
        pool_(pool),
        evaluator_(problem, start),
        x_(evaluator_.clip(Vector::Map(start.data(), start.size()))),
        values_(evaluator_.values(x_)),
        at_(evaluator_.linearise_at(x_, values_, /*calibrate=*/true)),
        start_f_(std::abs(at_.f)),
        v_(Vector::Zero(at_.c.size())),
        least_violated_(at_.c) {
    rescale();
    reset_hessian();
  }

  /// Goes on from each Kuhn-Tucker point that is no minimum.
  Minimum run() {
    const double first_f = start_f_;
    const Vector first_sizes = sizes_;
    Minimum first = iterate(options_.max_iter, problem_.observe);
    if (first.report.certificate.status != Status::optimal) return first;
    std::int64_t iterations = steps_;
    Endpoint end = endpoint(std::move(first));
    bool is_minimum = false;
    for (int descents = 0; descents < kMostDescents; ++descents, ++iterations) {
      const std::vector<Vector> directions = directions_at(end);
      Descent descent = follow_directions(end, directions, options_.tol,
                                          std::bind_front(&Sqp::restart_from, this));
      if (!descent.lower) {
        const double f = std::abs(end.f());
        const bool is_sharp = end.error <= options_.tol * f;
        const bool has_run_away =
            largest(end.x().cwiseQuotient(first_sizes)) > kRunaway && f > first_f;
        is_minimum = has_run_away ? is_sharp && directions.empty()
                                  : directions.empty() || f <= kZeroMargin * end.error ||
                                        (is_sharp && !descent.is_inconclusive);
        break;
      }
      end = std::move(*descent.lower);
      if (problem_.observe) problem_.observe(end.minimum.x);
    }
    Certificate& certificate = end.minimum.report.certificate;
    certificate.iterations = iterations;
    if (!is_minimum || certificate.status != Status::optimal)
      certificate.status = Status::precision_limit;
    if (pool_.monitor().stopped()) certificate.status = pool_.monitor().reason();
    return std::move(end.minimum);
  }

 private:
  /// Requires the measurements at the minimum's x, or within the tolerance of it.
  [[nodiscard]] Endpoint endpoint(Minimum minimum) const {
    // Rounding x moves each term by ε·|xⱼ|. In a sum of squares, that changes f by up to
    // √(2·f·curvature) times as much, even where the gradient is 0.
    const Vector moves = kEpsilon<double> * x_.cwiseAbs();
    const double f = std::abs(at_.f);
    const Vector roots = lagrangian_curvatures().cwiseSqrt();
    const double rounding = kEpsilon<double> * f + at_.gradient.cwiseAbs().dot(moves) +
                            roots.dot(moves) * std::sqrt(2 * f) +
                            std::pow(kEpsilon<double> * roots.dot(sizes_), 2);
    return {.minimum = std::move(minimum),
            .error = rounding + v_.cwiseAbs().dot(at_.c.cwiseAbs() +
                                                  at_.normals.cwiseAbs().transpose() * moves),
            .v = v_,
            .lengths = sizes_.cwiseMax(evaluator_.objective_lengths())};
  }

  std::vector<Vector> directions_at(const Endpoint& end) {
    v_ = end.v;
    if (x_ != end.x()) {
      values_ = evaluator_.values(x_ = end.x());
      calibrate();
    }
    const Vector least = kLeastCurvature * objective_unit_ * sizes_.cwiseAbs2().cwiseInverse();
    return flat_or_falling_directions(
        evaluator_, x_, at_, v_,
        lagrangian_curvatures().cwiseMax(least).cwiseSqrt().cwiseInverse());
  }

  /// Iterates from another start, keeping the Hessian estimate. A start beyond a bound is mirrored
  /// in it, as f may fall only where several variables leave their bounds.
  std::optional<Endpoint> restart_from(const Vector& start) {
    if (pool_.monitor().stopped()) return {};
    steps_ = idle_steps_ = infeasible_steps_ = 0;
    least_excess_ = kInfinity;
    progressed_ = true;
    start_f_ = 0;
    if (!jump_to(evaluator_.clip(2 * evaluator_.clip(start) - start))) return {};
    least_violated_ = at_.c;
    Minimum minimum = iterate(kMostRestartSteps);
    const Certificate& certificate = minimum.report.certificate;
    const bool feasible = certificate.status == Status::optimal || violation_of(at_.c) <= 1e-12;
    if (!feasible) return {};
    return endpoint(std::move(minimum));
  }

  Minimum iterate(std::int64_t max_steps, const decltype(SmoothProblem::observe)& observe = {}) {
    Monitor& monitor = pool_.monitor();
    for (;;) {
      const QpPoint step = solve_subproblem(at_.c);
      if (step.v.allFinite()) v_ = step.v;
      const SmoothCheck check = certify(at_, v_, tolerances(kGoalShare));
      monitor.record(1, check.certificate.kkt_violation, options_.tol);
      monitor.poll();
      if (check.excess < least_excess_ / 2) {
        least_excess_ = check.excess;
        idle_steps_ = 0;
      }
      const bool at_goal = check.excess <= 1 && check.certificate.kkt_violation <= options_.tol;
      const bool at_limit = monitor.stopped() || steps_ >= max_steps;
      if (!(at_goal && is_negligible(step.x)) && !at_limit && advance(step)) {
        if (observe) observe({x_.data(), x_.data() + x_.size()});
        continue;
      }
      if (calibrated_at_ != steps_) {
        calibrate();
      } else if (at_goal || at_limit) {
        return conclude(kGoalShare, monitor.stopped() ? monitor.reason() : Status::iteration_limit);
      } else if (std::exchange(progressed_, false)) {
        reset_hessian();
      } else {
        return conclude(1, Status::not_optimal);
      }
    }
  }

  [[nodiscard]] SmoothTolerances tolerances(double share) const {
    return evaluator_.tolerances(x_, at_, options_.tol, share * options_.tol);
  }

  /// Whether the model expects the step to lower f by a negligible share of it.
  [[nodiscard]] bool is_negligible(const Vector& step) const {
    const double share = kGoalShare * options_.tol;
    return step.dot(hessian_ * step) <= share * std::max(std::abs(at_.f), share * start_f_);
  }

  /// Measures sizes and curvatures at x. A status is only given where they were measured.
  void calibrate() {
    at_ = evaluator_.linearise_at(x_, values_, /*calibrate=*/true);
    calibrated_at_ = steps_;
    rescale();
  }

  /// Goes to x and calibrates there, unless a function is not finite at x.
  bool jump_to(const Vector& x) {
    Values values = evaluator_.values(x);
    if (!stack(values).allFinite()) return false;
    x_ = x;
    values_ = std::move(values);
    calibrate();
    return true;
  }

  /// Chooses the units of the subproblem and the merit function, so that the user's do not matter.
  void rescale() {
    sizes_ = evaluator_.sizes(x_);
    Eigen::MatrixXd slopes(x_.size(), 1 + at_.c.size());
    slopes << at_.gradient, at_.normals;
    const Eigen::MatrixXd changes =
        sizes_.asDiagonal() * (slopes.cwiseAbs() + sizes_.asDiagonal() * evaluator_.curvatures());
    Vector units = changes.colwise().maxCoeff();
    units = (units.array() > 0).select(units, 1);
    objective_unit_ = units[0];
    constraint_units_ = units.tail(at_.c.size());
    penalty_ = 0;
  }

  /// The measured diagonal of the Lagrangian's Hessian, with each term taken as positive.
  [[nodiscard]] Vector lagrangian_curvatures() const {
    Vector weights(1 + v_.size());
    weights << 1, v_.cwiseAbs();
    return evaluator_.curvatures() * weights;
  }

  /// The measured diagonal, raised where a variable's first step would far exceed its size.
  void reset_hessian() {
    const Vector terms = at_.gradient.cwiseAbs() + at_.normals.cwiseAbs() * v_.cwiseAbs();
    const Eigen::ArrayXd curvatures = lagrangian_curvatures();
    const Eigen::ArrayXd raised = terms.cwiseQuotient(sizes_);
    const Vector measured = (kLongestFirstStep * curvatures > raised).select(curvatures, raised);
    const Vector typical = objective_unit_ * sizes_.cwiseAbs2().cwiseInverse();
    hessian_ =
        Vector((terms.array() > 0).select(measured, measured.cwiseMax(typical))).asDiagonal();
    idle_steps_ = 0;
  }

  /// The ℓ₁ norm of the scaled constraints' violations.
  [[nodiscard]] double violation_of(const Vector& c) const {
    const Vector scaled = c.cwiseQuotient(constraint_units_);
    return scaled.head(at_.equalities).lpNorm<1>() +
           scaled.tail(at_.inequalities()).cwiseMax(0).sum();
  }

  /// The step and the multipliers of the quadratic model, for constraint values c. If its
  /// constraints contradict each other, each may be violated at a high penalty.
  QpPoint solve_subproblem(const Vector& c) {
    const Eigen::Index n = x_.size();
    const Vector gradient = sizes_.cwiseProduct(at_.gradient) / objective_unit_;
    RowBuilder rows;
    for (Eigen::Index i = 0; i < c.size(); ++i) {
      for (Eigen::Index j = 0; j < n; ++j) {
        if (at_.normals(j, i) != 0)
          rows.add(j, at_.normals(j, i) * sizes_[j] / constraint_units_[i]);
      }
      rows.end_row(-c[i] / constraint_units_[i]);
    }
    const Eigen::MatrixXd scaled = hessian_.cwiseProduct(sizes_ * sizes_.transpose());
    const QpProblem model =
        rows.finish((scaled / objective_unit_).sparseView(0, 0), gradient, at_.equalities);
    const auto solve = [&](const QpProblem& problem, const Vector& guess) {
      const QpPoint point = rough_optimum(problem, pool_, guess);
      return QpPoint{
          .x = sizes_.cwiseProduct(point.x.head(n)),
          .v = objective_unit_ * point.v.head(c.size()).cwiseQuotient(constraint_units_)};
    };
    QpPoint step = solve(model, v_.cwiseProduct(constraint_units_) / objective_unit_);
    const bool consistent =
        violation_of(c + at_.normals.transpose() * step.x) <= 1e-8 * (1 + violation_of(c)) &&
        largest(step.v.cwiseProduct(constraint_units_)) <=
            1e8 * objective_unit_ * (1 + largest(gradient));
    if (consistent) return step;
    const double price = kElasticPenalty * (1 + largest(gradient));
    return solve(with_elastic_rows(model, c.size() - evaluator_.bounds(), price), {});
  }

  /// Near an infeasible point that is less so than its neighbours, the multipliers grow without
  /// limit. The penalty follows them, so that the merit falls for ever while the violation stays.
  bool is_stuck_infeasible(const QpPoint& step) {
    const double violation = violation_of(at_.c);
    const bool costly =
        largest(step.v.cwiseProduct(constraint_units_)) >= kElasticPenalty * objective_unit_;
    const double least = violation_of(least_violated_);
    // A problem that has had a feasible point is not infeasible.
    if (least <= options_.tol) return false;
    if (violation < 0.99 * least) {
      least_violated_ = at_.c;
      infeasible_steps_ = 0;
    }
    return costly && ++infeasible_steps_ > kMostInfeasibleSteps;
  }

  /// Takes one step, unless the iteration has stalled.
  bool advance(const QpPoint& step) {
    if (idle_steps_ >= kMostIdleSteps || is_stuck_infeasible(step) || !search_line(step))
      return false;
    ++steps_;
    // The last measurements may not hold near the answer, or once a variable has grown.
    const bool slow = (step.x.cwiseAbs().array() <= 1e-4 * sizes_.array()).all();
    const bool grown = (x_.cwiseAbs().array() > 1e3 * sizes_.array()).any();
    if (grown || (slow && steps_ >= calibrated_at_ + 20)) calibrate();
    return true;
  }

  /// Moves along the step if that lowers the merit, f + penalty · violation.
  bool search_line(const QpPoint& step) {
    if (!step.x.allFinite() || largest(x_) > 1e100) return false;
    const Eigen::Index m = at_.c.size() - evaluator_.bounds();
    const double needed = 1.1 * largest(step.v.cwiseProduct(constraint_units_).head(m));
    penalty_ = std::max(needed, (penalty_ + needed) / 2);
    const double violation = violation_of(at_.c);
    const Vector predicted = at_.c + at_.normals.transpose() * step.x;
    const double slope =
        at_.gradient.dot(step.x) + penalty_ * (violation_of(predicted) - violation);
    const double merit = at_.f + penalty_ * violation;
    const double rounding =
        8 * kEpsilon<double> *
        (std::abs(at_.f) + at_.gradient.cwiseAbs().dot(x_.cwiseAbs()) + penalty_);

    Vector c;
    const auto attempt = [&](const Vector& change, double length) {
      // A step that should end on a bound can miss it by the subproblem's error.
      const Vector x = evaluator_.snap(x_ + change, 1e-9 * change.cwiseAbs());
      Values values = evaluator_.values(x);
      c = stack(values).tail(at_.c.size());
      const double reached = values.f + penalty_ * violation_of(c);
      // Near the answer f may be constant in float64, while its gradient still leads on.
      const bool lower = reached <= merit + 1e-4 * length * std::min(slope, 0.0) + rounding ||
                         (length == 1 && reached == merit);
      if (!lower || !std::isfinite(reached) || !c.allFinite() || x == x_) return false;
      const bool gained = reached < merit - rounding;
      const double previous = std::exchange(last_length_, largest(change.cwiseQuotient(sizes_)));
      if (last_length_ < 4 * previous) ++idle_steps_;
      if (gained) idle_steps_ = 0;
      progressed_ = progressed_ || gained;
      move_to(x, std::move(values));
      return true;
    };
    if (attempt(step.x, 1)) return true;
    // Curved constraints can spoil a good step (the Maratos effect). This one allows for them.
    if (m > 0 && c.allFinite() && attempt(solve_subproblem(at_.c + c - predicted).x, 1))
      return true;
    for (int halvings = 1; halvings <= 60; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      if (-length * slope <= rounding) break;
      if (attempt(length * step.x, length)) return true;
    }
    return false;
  }

  /// Powell's damping keeps the estimate of the Lagrangian's Hessian positive definite.
  void move_to(const Vector& x, Values values) {
    Linearisation next = evaluator_.linearise_at(x, values, /*calibrate=*/false);
    const Vector s = x - x_;
    Vector y = next.gradient - at_.gradient + (next.normals - at_.normals) * v_;
    const Vector expected = hessian_ * s;
    const double curvature = s.dot(expected);
    if (s.dot(y) < 0.2 * curvature)
      y = expected + 0.8 * curvature / (curvature - s.dot(y)) * (y - expected);
    x_ = x;
    values_ = std::move(values);
    at_ = std::move(next);
    // An estimate that was right stays as it is, so that a diagonal one stays cheap to factorise.
    if (largest(sizes_.cwiseProduct(y - expected)) < kPredicted * largest(sizes_.cwiseProduct(y)))
      return;
    hessian_ += y * (y / s.dot(y)).transpose() - expected * (expected / curvature).transpose();
    hessian_ = Eigen::MatrixXd(hessian_.selfadjointView<Eigen::Lower>());
    if (!hessian_.allFinite() || !(curvature > 0)) reset_hessian();
  }

  /// The report at x, with the multipliers that fit best.
  Minimum report(double share) {
    const SmoothTolerances allowed = tolerances(share);
    if (const SmoothCheck check = certify(at_, v_, allowed); check.excess > 1) {
      const Vector best = best_multipliers(at_, allowed, pool_);
      if (certify(at_, best, allowed).excess <= check.excess) v_ = best;
    }
    return {.x = {x_.begin(), x_.end()},
            .z_box = evaluator_.box_multipliers(v_),
            .report = make_report(at_, v_, at_.inequalities() - evaluator_.bounds(), allowed)};
  }

  Minimum conclude(double share, Status otherwise) {
    Minimum minimum = report(share);
    // A bound whose multiplier is 0 is approached but not reached, so the point on it is tried too.
    const Vector snapped = evaluator_.snap(x_, options_.tol * sizes_);
    if (snapped != x_ && !pool_.monitor().stopped() && jump_to(snapped)) {
      Minimum on_bounds = report(share);
      if (on_bounds.report.certificate.status == Status::optimal) minimum = std::move(on_bounds);
    }
    Certificate& certificate = minimum.report.certificate;
    if (certificate.status != Status::optimal) certificate.status = otherwise;
    certificate.iterations = steps_;
    return minimum;
  }

  const SmoothProblem& problem_;
  MinimizeOptions options_;
  ThreadPool& pool_;
  Evaluator evaluator_;
  Vector x_;
  Values values_;
  Linearisation at_;
  /// |f| at the start, or 0 after a restart.
  double start_f_;
  /// The last subproblem's multipliers.
  Vector v_;
  /// The constraints' values where the violation last fell.
  Vector least_violated_;
  int infeasible_steps_ = 0;
  Eigen::MatrixXd hessian_;
  Vector sizes_;
  double objective_unit_ = 1;
  Vector constraint_units_;
  double penalty_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t calibrated_at_ = 0;
  double least_excess_ = kInfinity;
  int idle_steps_ = 0;
  /// The last step's largest share of a variable's size.
  double last_length_ = 0;
  /// Whether the merit has fallen since a stall last reset the Hessian estimate.
  bool progressed_ = false;
};

}  // namespace

Minimum minimize(const SmoothProblem& problem, std::span<const double> start,
                 const MinimizeOptions& options, const Control& control) {
  require(options.tol > 0, "tol must be more than 0, not {}", options.tol);
  require(options.max_iter >= 0, "max_iter must be 0 or more, not {}", options.max_iter);
  ThreadPool pool(control);
  return Sqp(problem, start, options, pool).run();
}

}  // namespace karush
