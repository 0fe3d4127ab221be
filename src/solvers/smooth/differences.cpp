#include "solvers/smooth/differences.h"

#include <cmath>
#include <utility>
#include <vector>

#include "base/numbers.h"

namespace karush {
namespace {

/// ∛ε. This share of a variable's size balances the rounding and truncation of a central
/// difference.
constexpr double kStepShare = 6e-6;

/// The distance d at which |slope|·d + |curvature|·d²/2 reaches the change, or 0 if there is none.
double length_of_change(double slope, double curvature, double change) {
  const double length =
      2 * change /
      (std::abs(slope) + std::hypot(slope, std::sqrt(2 * change) * std::sqrt(std::abs(curvature))));
  return std::isfinite(length) ? length : 0;
}

/// The least that is more than 0, or else 0.
double least_positive(double a, double b) { return a > 0 && b > 0 ? std::min(a, b) : a + b; }

}  // namespace

Differences::Differences(Functions functions, Vector lower, Vector upper)
    : functions_(std::move(functions)), lower_(std::move(lower)), upper_(std::move(upper)) {
  start_sizes_ = objective_lengths_ = steps_ = reuse_from_ = reuse_to_ =
      Vector::Zero(lower_.size());
}

void Differences::estimate(const Vector& x, const Vector& values, bool calibrate) {
  x_ = x;
  values_ = values;
  for (Eigen::MatrixXd* matrix : {&slopes_, &errors_, &curvatures_})
    matrix->resize(x.size(), values.size());
  terms_ = values.cwiseAbs();
  std::vector<Parabola> parabolas;
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    const double size = std::abs(x[j]);
    if (start_sizes_[j] == 0) start_sizes_[j] = size;
    if (calibrate || size < reuse_from_[j] || size > reuse_to_[j]) steps_[j] = 0;
    const Parabola& parabola =
        parabolas.emplace_back(fit(j, steps_[j] > 0 ? steps_[j] : default_step(j)));
    terms_ += parabola.slope.isFinite().select(parabola.slope.abs() * size, 0);
  }
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    if (steps_[j] > 0 && parabolas[j].slope.allFinite()) {
      slopes_.row(j) = parabolas[j].slope;
    } else {
      choose_step(j, parabolas[j]);
    }
  }
}

double Differences::default_step(Eigen::Index j) const {
  const double size = std::max(std::abs(x_[j]), start_sizes_[j]);
  return kStepShare * (size > 0 ? size : 1);
}

/// Central, or next to a bound one-sided and of the same order.
Differences::Parabola Differences::fit(Eigen::Index j, double step) const {
  const double above = upper_[j] - x_[j];
  const double below = x_[j] - lower_[j];
  const bool central = std::min(above, below) >= step;
  if (!central) step = above > below ? std::min(step, above / 2) : -std::min(step, below / 2);
  const double near = std::clamp(x_[j] + step, lower_[j], upper_[j]);
  const double far = std::clamp(x_[j] + (central ? -step : 2 * step), lower_[j], upper_[j]);
  // The offsets as they were rounded.
  const double a = near - x_[j];
  const double b = far - x_[j];
  if (a == 0 || b == 0 || a == b) {
    const Eigen::ArrayXd zero = Eigen::ArrayXd::Zero(values_.size());
    return {.step = 0, .slope = zero, .curvature = zero, .changes = zero.cast<int>()};
  }
  const auto change_at = [&](double value) -> Eigen::ArrayXd {
    Vector moved = x_;
    moved[j] = value;
    return functions_(moved) - values_;
  };
  const Eigen::ArrayXd p = change_at(near) / a;
  const Eigen::ArrayXd q = change_at(far) / b;
  return {.step = std::abs(a),
          .slope = (b * p - a * q) / (b - a),
          .curvature = 2 * (q - p) / (b - a),
          .changes = (p != 0).cast<int>() + (q != 0).cast<int>()};
}

/// A variable near 0 is smaller than the distance over which it matters, and needs a longer step.
Differences::Parabola Differences::lengthen(Eigen::Index j, Parabola parabola) const {
  // A variable that starts at 0 may be of any size, until a function shows one: by changing, or if
  // its value is 0, by bending.
  const bool unsized = start_sizes_[j] == 0;
  const auto shows_size = [&] {
    const auto bends = parabola.curvature.abs() * parabola.step > 1e-9 * parabola.slope.abs();
    return (parabola.changes > 0 && (terms_ > 0 || bends || !parabola.slope.isFinite())).any();
  };
  for (int trials = 0; trials < 8 && unsized && !shows_size(); ++trials)
    parabola = fit(j, 1e3 * parabola.step);
  // A parabola that is 0, such as a cone at its tip, bends at any step, and f may need a longer
  // one.
  Parabola longer = parabola;
  const auto is_same_parabola = [&] {
    const auto gap = (longer.curvature - parabola.curvature).abs();
    return (longer.changes > 0).any() &&
           (longer.changes == 0 || (terms_ == 0 && gap < 1e-9 * parabola.curvature.abs())).all();
  };
  for (int trials = 0; trials < 8 && unsized && longer.changes[0] == 0 && is_same_parabola();
       ++trials)
    longer = fit(j, 1e3 * longer.step);
  if (longer.changes[0] > 0 && longer.slope.allFinite()) parabola = std::move(longer);
  // Or the step may have passed over the whole of a dip, to where f is as it was.
  for (int trials = 1; trials < 8 && unsized && (parabola.changes == 0).all(); ++trials)
    parabola = fit(j, kStepShare * std::pow(1e-3, trials));
  // Either f does not depend on the variable, or rounding hides it. The trial stays within the
  // variable's size, as the functions may be undefined further off.
  const double step = std::max({std::abs(x_[j]) / 4, start_sizes_[j] / 4, kStepShare});
  if (parabola.changes[0] == 0 && step > parabola.step) {
    if (Parabola trial = fit(j, step); trial.changes[0] == 2) parabola = std::move(trial);
  }
  for (int trials = 0; trials < 6; ++trials) {
    // A constraint's own value counts only as a last resort, as it may be a very distant limit.
    double length = 0;
    for (Eigen::Index k = 1; k < values_.size(); ++k) {
      const double terms = terms_[k] - (unsized ? 0 : std::abs(values_[k]));
      length =
          least_positive(length, length_of_change(parabola.slope[k], parabola.curvature[k], terms));
    }
    length =
        std::max(length, length_of_change(parabola.slope[0], parabola.curvature[0], terms_[0]));
    if (kStepShare * length <= 8 * parabola.step) break;
    Parabola trial = fit(j, std::min(kStepShare * length, 1e3 * parabola.step));
    if (trial.step <= parabola.step || !trial.slope.allFinite()) break;
    parabola = std::move(trial);
  }
  return parabola;
}

Eigen::ArrayXd Differences::shorten(Eigen::Index j, Parabola coarse) {
  const Eigen::Index count = values_.size();
  Eigen::ArrayXd steps(count);
  const auto record = [&](Eigen::Index k) {
    const double h = steps[k] = coarse.step;
    const double rounding = coarse.changes[k] > 0 ? kEpsilon<double> * terms_[k] / h : 0;
    slopes_(j, k) = coarse.slope[k];
    errors_(j, k) = 2 * rounding;
    // At the edge of a flat floor, as of max(x, 0)², the slope is all error.
    if (coarse.changes[k] == 1 && coarse.curvature[k] > 0)
      errors_(j, k) += 2 * std::abs(coarse.slope[k]);
    curvatures_(j, k) = h > 0 ? std::max(std::abs(coarse.curvature[k]), rounding / h) : 0;
  };
  std::vector<Eigen::Index> open(count);
  for (Eigen::Index k = 0; k < count; ++k) record(open[k] = k);
  Eigen::ArrayXd least_error = Eigen::ArrayXd::Constant(count, kInfinity);

  for (int level = 0; level < 16 && !open.empty(); ++level) {
    const double h = coarse.step;
    if (h <= 64 * kEpsilon<double> * std::abs(x_[j])) break;
    Parabola fine = fit(j, h / 8);
    const auto is_decided = [&](Eigen::Index k) {
      const double rounding = kEpsilon<double> * terms_[k] / h;
      const double curvature = std::abs(fine.curvature[k]);
      const double slope_gap = std::abs(coarse.slope[k] - fine.slope[k]);
      const double curvature_gap = std::abs(coarse.curvature[k] - fine.curvature[k]) * h;
      const double error = slope_gap + curvature_gap;
      if (!std::isfinite(error)) return false;
      const bool agree = slope_gap <= 64 * rounding + 1e-9 * std::abs(fine.slope[k]) +
                                          1e-10 * curvature * std::abs(x_[j]) &&
                         curvature_gap <= 1e3 * rounding + 0.1 * curvature * h;
      const bool improved = error < least_error[k];
      if (agree || improved) record(k);
      least_error[k] = std::min(least_error[k], error);
      // The error grows once noise dominates. It also does while the step is still far longer than
      // the function's features, but is then comparable with the function's value.
      const bool noise = !improved && error * h <= 1e-2 * std::abs(values_[k]);
      return agree || noise || fine.changes[k] == 0;
    };
    std::erase_if(open, is_decided);
    coarse = std::move(fine);
  }
  return steps;
}

void Differences::choose_step(Eigen::Index j, const Parabola& first) {
  const Parabola longest = lengthen(j, first);
  const Eigen::ArrayXd steps = shorten(j, longest);
  const double shortest = steps.minCoeff();
  const bool suits_all = (longest.changes == 0 || steps <= 100 * shortest).all();
  steps_[j] = shortest;
  reuse_from_[j] = suits_all ? std::abs(x_[j]) / 1e3 : kInfinity;
  reuse_to_[j] = 16 * std::max(std::abs(x_[j]), shortest / kStepShare);

  const auto length = [&](Eigen::Index k) {
    if (longest.changes[k] == 0) return 0.0;
    const double slope = slopes_(j, k);
    const double curvature = curvatures_(j, k);
    // A function that is 0 has no size, and the vertex of its parabola gives the distance.
    const bool curved = curvature * steps[k] > 1e-12 * std::abs(slope);
    const double distance = terms_[k] == 0 && curved
                                ? std::abs(slope) / curvature
                                : length_of_change(slope, curvature, terms_[k]);
    return std::min(distance, upper_[j] - lower_[j]);
  };
  objective_lengths_[j] = length(0);
  if (start_sizes_[j] > 0) return;
  for (Eigen::Index k = 0; k < values_.size(); ++k)
    start_sizes_[j] = least_positive(start_sizes_[j], length(k));
  if (start_sizes_[j] > 0 && longest.changes[0] == 0) choose_step(j, longest);
}

}  // namespace karush
