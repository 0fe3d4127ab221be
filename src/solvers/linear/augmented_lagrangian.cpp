#include "solvers/linear/augmented_lagrangian.h"

#include <algorithm>

#include "solvers/linear/newton_system.h"

namespace karush {
namespace {

using Eigen::VectorXd;

/// The steepness is one over the width of the band, in units of the targets' size.
constexpr double kSteepest = 1e7;

}  // namespace

AugmentedLagrangian::AugmentedLagrangian(RowSums& rows, const LinearPoint& start,
                                         const Monitor& monitor)
    : rows_(rows),
      problem_(rows.summary()),
      monitor_(monitor),
      weights_(problem_.columns + 1),
      descent_(zero_vector(weights_.size())) {
  weights_ << start.w, start.bias;
  rows.start(start);
  unit_ = problem_.target_size;
  const double mean_cost = problem_.total_cost / problem_.size;
  // A squared loss is smooth as it is. A high cost steepens the loss as a narrow band does.
  set_steepness(problem_.squared ? 1e16 : std::min(1 / unit_, 0.5 / mean_cost));
}

AugmentedLagrangian::Gaps AugmentedLagrangian::evaluate() {
  const Eigen::Index d = problem_.columns;
  LossSums sums{.primal = weights_.head(d).squaredNorm() / 2};
  descent_ = -weights_;
  descent_[d] = 0;
  rows_.evaluate(sums, descent_);
  largest_pull_ = sums.largest_pull;
  if (!problem_.has_bias) descent_[d] = 0;
  return {.primal = sums.primal,
          .outer_gap = sums.outer_gap,
          .inner_gap = descent_.head(d).squaredNorm() / 2 + std::abs(descent_[d]) * unit_};
}

double AugmentedLagrangian::newton_step() {
  const VectorXd step = solve_newton_system(problem_, rows_.curved_rows(), descent_, 0.1, monitor_);
  const double decrease = descent_.dot(step);
  if (!(decrease > 0 && std::isfinite(decrease))) return 0;
  rows_.set_direction(step);
  const double length = search_line(step, decrease);
  weights_ += length * step;
  rows_.move(length);
  return decrease / 2;
}

void AugmentedLagrangian::update_multipliers() {
  rows_.recentre();
  const double steepest = kSteepest * std::min(1.0, largest_pull_) / unit_;
  set_steepness(band_is_too_narrow() ? steepest / 10
                                     : std::max(steepness_, std::min(3 * steepness_, steepest)));
}

bool AugmentedLagrangian::band_is_too_narrow() const {
  return largest_pull_ > 0 && smoothing_.slope * unit_ > 100 * kSteepest * largest_pull_;
}

LinearPoint AugmentedLagrangian::point() const {
  const Eigen::Index d = problem_.columns;
  return {.w = weights_.head(d), .bias = weights_[d], .beta = rows_.multipliers()};
}

void AugmentedLagrangian::set_steepness(double steepness) {
  steepness_ = steepness;
  smoothing_.softness = 1 / steepness;
  smoothing_.slope = 1 / (smoothing_.softness + (problem_.squared ? 0.5 : 0));
  rows_.set_smoothing(smoothing_);
}

double AugmentedLagrangian::search_line(const VectorXd& step, double decrease) {
  const auto direction = step.head(problem_.columns);
  const double start = weights_.head(problem_.columns).dot(direction);
  const double norm = direction.squaredNorm();
  double low = 0;
  double high = kInfinity;
  double length = 1;
  for (int attempt = 0; attempt < 60; ++attempt) {
    const Eigen::Vector2d loss = rows_.derivatives(length);
    const double derivative = start + length * norm + loss[0];
    if (std::abs(derivative) <= 0.05 * decrease) return length;
    (derivative < 0 ? low : high) = length;
    length -= derivative / (norm + loss[1]);
    if (length > low && length < high) continue;
    length = high == kInfinity ? 4 * low : (low == 0 ? high / 8 : std::sqrt(low * high));
  }
  return low;
}

}  // namespace karush
