// Sequential quadratic programming as in Nocedal and Wright, Numerical Optimization, chapter 18:
// damped BFGS, an elastic subproblem, and a line search on the ℓ₁ merit function with a
// second-order correction.

#include <utility>

#include "base/require.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/row_builder.h"
#include "solvers/smooth/evaluator.h"

namespace karush {
namespace {

double violation_of(const Vector& c, Eigen::Index equalities) {
  return c.head(equalities).lpNorm<1>() + c.tail(c.size() - equalities).cwiseMax(0).sum();
}

class Sqp {
 public:
  Sqp(const SmoothProblem& problem, std::span<const double> start, ThreadPool& pool)
      : pool_(pool),
        evaluator_(problem, start),
        x_(evaluator_.clip(Vector::Map(start.data(), start.size()))),
        at_(evaluator_.linearise_at(x_, evaluator_.values(x_))) {
    forget_curvature();
  }

  Minimum run(const MinimizeOptions& options) {
    Monitor& monitor = pool_.monitor();
    for (std::int64_t steps = 0;; ++steps) {
      const QpPoint step = plan(at_.c);
      const Certificate certificate = certify(at_, step.v, options.tol);
      monitor.record(1, certificate.kkt_violation, options.tol);
      monitor.poll();
      Status ending = Status::not_optimal;
      if (steps >= options.max_iter) ending = Status::iteration_limit;
      if (monitor.stopped()) ending = monitor.reason();
      if (certificate.status != Status::optimal && ending == Status::not_optimal) {
        if (take(step)) continue;
        if (!std::exchange(fresh_, true)) {
          forget_curvature();
          continue;
        }
      }
      Minimum minimum = conclude(step.v, options.tol);
      Certificate& last = minimum.report.certificate;
      if (last.status != Status::optimal) last.status = ending;
      last.iterations = steps;
      return minimum;
    }
  }

 private:
  void forget_curvature() { hessian_.setIdentity(x_.size(), x_.size()); }

  /// The step and the multipliers of the quadratic model, for constraint values c. If its
  /// constraints contradict each other, each may be broken at a high price.
  QpPoint plan(const Vector& c) {
    const QpOptions exact{.tol = 1e-14, .rtol = 1e-10};
    const Eigen::Index n = x_.size();
    const auto model = [&](bool elastic) {
      RowBuilder rows;
      Eigen::Index variables = n;
      for (Eigen::Index i = 0; i < c.size(); ++i) {
        for (Eigen::Index j = 0; j < n; ++j) {
          if (at_.normals(j, i) != 0) rows.add(j, at_.normals(j, i));
        }
        if (elastic && i < c.size() - evaluator_.bounds()) rows.add(variables++, -1);
        if (elastic && i < at_.equalities) rows.add(variables++, 1);
        rows.end_row(-c[i]);
      }
      for (Eigen::Index j = n; j < variables; ++j) rows.add_bound(j, -1, 0);
      Sparse P = hessian_.sparseView();
      P.conservativeResize(variables, variables);
      Vector q = Vector::Constant(variables, 100 * (1 + largest(at_.gradient)));
      q.head(n) = at_.gradient;
      return rows.finish(P, q, at_.equalities);
    };
    QpPoint step = search_optimum(model(false), exact, pool_);
    const double left = violation_of(c + at_.normals.transpose() * step.x, at_.equalities);
    const bool consistent = left <= 1e-8 * (1 + violation_of(c, at_.equalities)) &&
                            largest(step.v) <= 1e8 * (1 + largest(at_.gradient));
    if (!consistent) step = search_optimum(model(true), exact, pool_);
    return {.x = step.x.head(n), .v = step.v.head(c.size())};
  }

  /// Moves along the step if that lowers the merit, f + price · violation.
  bool take(const QpPoint& step) {
    const double needed = 1.1 * largest(step.v.head(step.v.size() - evaluator_.bounds()));
    price_ = std::max(needed, (price_ + needed) / 2);
    const double violation = violation_of(at_.c, at_.equalities);
    const Vector predicted = at_.c + at_.normals.transpose() * step.x;
    const double slope =
        at_.gradient.dot(step.x) + price_ * (violation_of(predicted, at_.equalities) - violation);
    const double merit = at_.f + price_ * violation;
    const double rounding = 8 * kEpsilon<double> * (std::abs(at_.f) + price_);

    Vector c;
    const auto attempt = [&](const Vector& change, double length) {
      const Vector x = evaluator_.clip(x_ + change);
      const Values values = evaluator_.values(x);
      c = stack(values).tail(at_.c.size());
      const double reached = values.f + price_ * violation_of(c, at_.equalities);
      const bool lower = std::isfinite(reached) && c.allFinite() && x != x_ &&
                         reached <= merit + 1e-4 * length * std::min(slope, 0.0) + rounding;
      if (lower) move_to(x, values, step.v);
      return lower;
    };
    if (!step.x.allFinite() || largest(x_) > 1e100) return false;
    if (attempt(step.x, 1)) return true;
    // Curved constraints can spoil a good step (the Maratos effect). This one allows for them.
    if (c.size() > 0 && c.allFinite() && attempt(plan(at_.c + c - predicted).x, 1)) return true;
    for (int halvings = 1; halvings <= 40; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      if (-length * slope <= rounding) break;
      if (attempt(length * step.x, length)) return true;
    }
    return false;
  }

  /// Powell's damping keeps the estimate of the Lagrangian's Hessian positive definite.
  void move_to(const Vector& x, const Values& values, const Vector& v) {
    Linearisation next = evaluator_.linearise_at(x, values);
    const Vector s = x - x_;
    Vector y = next.gradient - at_.gradient + (next.normals - at_.normals) * v;
    const Vector expected = hessian_ * s;
    const double curvature = s.dot(expected);
    if (s.dot(y) < 0.2 * curvature) {
      y = expected + 0.8 * curvature / (curvature - s.dot(y)) * (y - expected);
    }
    hessian_ += y * y.transpose() / s.dot(y) - expected * expected.transpose() / curvature;
    if (!hessian_.allFinite() || !(curvature > 0)) forget_curvature();
    x_ = x;
    at_ = std::move(next);
    fresh_ = false;
  }

  Minimum conclude(Vector v, double tolerance) {
    const double violation = certify(at_, v, tolerance).kkt_violation;
    if (!(violation <= tolerance)) {
      const Vector best = best_multipliers(at_, tolerance, pool_);
      if (!(violation <= certify(at_, best, tolerance).kkt_violation)) v = best;
    }
    return {.x = {x_.begin(), x_.end()},
            .z_box = evaluator_.box_multipliers(v),
            .report = make_report(at_, v, at_.inequalities() - evaluator_.bounds(), tolerance)};
  }

  ThreadPool& pool_;
  Evaluator evaluator_;
  Vector x_;
  Linearisation at_;
  Eigen::MatrixXd hessian_;
  /// Whether the Hessian estimate has been reset since the last move.
  bool fresh_ = true;
  double price_ = 0;
};

}  // namespace

Minimum minimize(const SmoothProblem& problem, std::span<const double> start,
                 const MinimizeOptions& options, const Control& control) {
  require(options.tol > 0, "tol must be more than 0, not {}", options.tol);
  require(options.max_iter >= 0, "max_iter must be 0 or more, not {}", options.max_iter);
  ThreadPool pool(control);
  return Sqp(problem, start, pool).run(options);
}

}  // namespace karush
