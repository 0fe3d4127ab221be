#pragma once

#include "base/thread_pool.h"
#include "certify/qp_certificate.h"
#include "karush/smooth.h"
#include "solvers/smooth/differences.h"

namespace karush {

/// f, then h, then g.
Vector stack(const Values& values);

/// Throws `InputError` for sizes that do not fit, or numbers that are not finite.
Linearisation linearise(const Values& values, const Gradients& gradients);

/// The multipliers with α ≥ 0 that come closest to meeting the conditions.
Vector best_multipliers(const Linearisation& at, const SmoothTolerances& tolerances,
                        ThreadPool& pool);

/// The public form, with the multipliers of the first `inequalities` inequalities.
KktReport make_report(const Linearisation& at, const Vector& v, Eigen::Index inequalities,
                      const SmoothTolerances& tolerances);

/// A user's functions, checked, and with the finite bounds as further inequalities after g.
class Evaluator {
 public:
  /// Throws `InputError` for bounds or a start that cannot be used.
  Evaluator(const SmoothProblem& problem, std::span<const double> start);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  /// The nearest point within the bounds.
  [[nodiscard]] Vector clip(const Vector& x) const { return x.cwiseMax(lower_).cwiseMin(upper_); }
  /// The same, at least `room` away from each.
  [[nodiscard]] Vector clip(const Vector& x, const Vector& room) const {
    return x.cwiseMax(lower_ + room).cwiseMin(upper_ - room);
  }
  /// The same, with each variable that is within `distances` of a bound put exactly on it.
  [[nodiscard]] Vector snap(const Vector& x, const Vector& distances) const;

  /// May hold numbers that are not finite.
  Values values(const Vector& x);

  /// Requires the values at x. If `calibrate` is set, as it must be at first, it also measures the
  /// variables' sizes and the curvatures that the functions below use.
  Linearisation linearise_at(const Vector& x, const Values& values, bool calibrate);

  /// ∂L/∂x without the bounds' terms. It may hold numbers that are not finite.
  Vector lagrangian_gradient(const Vector& x, const Vector& v);
  /// For each variable, a step that suits a difference of gradients and fits between its bounds.
  [[nodiscard]] Vector curvature_steps() const {
    return (16 * differences_.steps()).cwiseMin((upper_ - lower_) / 2);
  }

  /// A positive, typical size for each variable near x.
  [[nodiscard]] Vector sizes(const Vector& x) const;
  /// |∂²/∂xⱼ²|, with one row for each variable, and a column for f and for each constraint.
  [[nodiscard]] Eigen::MatrixXd curvatures() const;
  /// For each variable, the distance over which f changes by its own size, or 0 if f does not.
  [[nodiscard]] const Vector& objective_lengths() const { return differences_.objective_lengths(); }

  /// A slope or a constraint counts as 0 if moving each variable by the share `resolution` of its
  /// value could make it so. A bound is active only if its variable equals it.
  [[nodiscard]] SmoothTolerances tolerances(const Vector& x, const Linearisation& at, double tol,
                                            double resolution) const;

  [[nodiscard]] Eigen::Index bounds() const { return std::ssize(bounds_); }

  /// z_box, from multipliers that end with the bounds'.
  [[nodiscard]] std::vector<double> box_multipliers(const Vector& v) const;

 private:
  /// sign · x[variable] ≤ limit.
  struct Bound {
    Eigen::Index variable;
    double sign;
    double limit;
  };

  /// Without the bounds.
  Values user_values(const Vector& x);
  Gradients user_gradients(const Vector& x, const Values& values, std::size_t inequalities,
                           bool calibrate);

  const SmoothProblem& problem_;
  Vector lower_;
  Vector upper_;
  std::vector<Bound> bounds_;
  std::optional<std::pair<std::size_t, std::size_t>> counts_;
  Differences differences_;
  /// For f, h and g, 1 if the function's gradient comes from differences, and otherwise 0.
  Vector differenced_;
};

}  // namespace karush
