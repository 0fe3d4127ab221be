#pragma once

#include "solvers/smooth/linearisation.h"

namespace karush {

/// A user's functions, checked, and with the finite bounds as further inequalities after g.
class Evaluator {
 public:
  /// Throws `InputError` for bounds or a start that cannot be used.
  Evaluator(const SmoothProblem& problem, std::span<const double> start);

  /// The nearest point within the bounds.
  [[nodiscard]] Vector clip(const Vector& x) const { return x.cwiseMax(lower_).cwiseMin(upper_); }

  /// May hold numbers that are not finite.
  Values values(const Vector& x);

  /// Requires the values at x.
  Linearisation linearise_at(const Vector& x, const Values& values);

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

  Values own_values(const Vector& x);
  /// One row for each variable, and a column for each of f, h and g.
  Eigen::MatrixXd differences(const Vector& x, const Values& values);

  const SmoothProblem& problem_;
  Vector lower_;
  Vector upper_;
  std::vector<Bound> bounds_;
  std::optional<std::pair<std::size_t, std::size_t>> sizes_;
};

}  // namespace karush
