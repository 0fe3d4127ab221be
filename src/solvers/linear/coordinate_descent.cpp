#include "solvers/linear/coordinate_descent.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "data/used_columns.h"

namespace karush {

CoordinateDescent::CoordinateDescent(const RowProducts& data, std::vector<Coordinate> start,
                                     double threshold, double coupling, ThreadPool& pool)
    : coordinates(std::move(start)),
      v(Eigen::VectorXd::Zero(static_cast<Eigen::Index>(data.matrix().columns()))),
      data_(data),
      threshold_(threshold),
      coupling_(coupling),
      pool_(pool),
      active_(all_indices(coordinates.size())) {}

std::size_t CoordinateDescent::sweep(const std::function<void(Index, double)>& observe) {
  const std::size_t visits = active_.size() + 1 + accelerate();
  portable_shuffle(active_, random_);
  std::vector<double> distances(active_.size());
  double gain = 0;
  double squared_violations = 0;
  double moved = 0;
  for (std::size_t i = 0; i < active_.size(); ++i) {
    if (i + 4 < active_.size()) __builtin_prefetch(&coordinates[active_[i + 4]]);
    if (i + 1 < active_.size()) data_.prefetch(coordinates[active_[i + 1]].row);
    Coordinate& c = coordinates[active_[i]];
    const double slope = error(c);
    observe(active_[i], slope);
    const double pull = slope + curvature(c) * c.z;
    const double second = std::max(curvature(c) + c.softness, std::numeric_limits<double>::min());
    const double best =
        std::clamp((pull - std::clamp(pull, -threshold_, threshold_)) / second, c.lower, c.upper);
    if (best == c.z) {
      distances[i] = std::abs(std::abs(slope - c.softness * c.z) - threshold_);
      continue;
    }
    const double violation = second * (best - c.z);
    gain += violation * (best - c.z);
    squared_violations += violation * violation;
    ++moved;
    move_to(c, best);
  }
  gains_.push_back(gain);
  shrink(distances, std::sqrt(squared_violations / std::max(moved, 1.0)));
  return visits;
}

void CoordinateDescent::shrink(std::span<const double> distances, double usual_violation) {
  // Among dense rows every move changes every slope, so coordinates that are near to moving stay.
  // Sparse rows interact too little to repay those visits.
  const double band = data_.matrix().is_dense() ? 3 * usual_violation : 0;
  if (all_active()) least_band_ = band / 10;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < active_.size(); ++i) {
    if (distances[i] <= std::max(band, least_band_)) active_[kept++] = active_[i];
  }
  active_.resize(kept);
}

std::size_t CoordinateDescent::accelerate() {
  constexpr std::size_t kSweeps = 5;
  constexpr double kSlowReduction = 0.3;
  if (gains_.size() < kSweeps ||
      gains_.back() <= kSlowReduction * gains_[gains_.size() - kSweeps]) {
    return 0;
  }
  gains_.clear();
  std::vector<Index> free;
  std::ranges::copy_if(active_, std::back_inserter(free), [&](Index k) {
    const Coordinate& c = coordinates[k];
    return c.z != 0 && c.z > c.lower && c.z < c.upper && data_.squared_norm(c.row) > 0;
  });
  // More rows than columns are dependent, so some direction has no curvature. In a dual the sweeps
  // soon follow it to a bound. Where only the threshold makes it slope, they would crawl.
  const bool awaits_bounds = std::ssize(free) > v.size() && threshold_ == 0;
  return free.empty() || awaits_bounds ? 0 : free.size() * conjugate_gradients(free);
}

double CoordinateDescent::error(const Coordinate& coordinate) const {
  return coordinate.target - data_.dot(coordinate.row, v.data()) - coordinate.intercept * bias;
}

double CoordinateDescent::curvature(const Coordinate& coordinate) const {
  // A negative coupling may cancel the norm, down to its rounding.
  const double norm = data_.squared_norm(coordinate.row);
  return std::max(norm + coupling_ * coordinate.intercept * coordinate.intercept, 1e-12 * norm);
}

void CoordinateDescent::move_to(Coordinate& coordinate, double z) {
  const double change = z - std::exchange(coordinate.z, z);
  data_.add_row(coordinate.row, change, v.data());
  bias += coupling_ * coordinate.intercept * change;
}

int CoordinateDescent::conjugate_gradients(std::span<const Index> free) {
  using Eigen::ArrayXd;
  constexpr int kFewestProducts = 30;
  constexpr double kReduction = 1e-3;
  const auto gather = [&](const auto& value_of) -> ArrayXd {
    return ArrayXd::NullaryExpr(std::ssize(free), [&](Eigen::Index i) {
      return std::invoke(value_of, coordinates[free[i]]);
    });
  };
  std::vector<Index> rows(free.size());
  std::ranges::transform(free, rows.begin(), [&](Index k) { return coordinates[k].row; });
  const ArrayXd z = gather(&Coordinate::z);
  const ArrayXd softness = gather(&Coordinate::softness);
  const ArrayXd intercepts = gather(&Coordinate::intercept);
  const ArrayXd diagonal = gather([&](const Coordinate& c) { return curvature(c); }) + softness;
  const ArrayXd slopes =
      gather([&](const Coordinate& c) { return error(c); }) - softness * z - threshold_ * z.sign();
  int products = 0;
  // A compact copy of sparse rows and of the columns they use stays in a nearer cache.
  SparseMatrix copy;
  std::optional<RowProducts> compact;
  if (!data_.matrix().is_dense()) {
    copy = copy_rows(data_.matrix(), rows);
    const std::vector<Index> used = used_columns(copy.view());
    copy = narrowed(std::move(copy), used);
    compact.emplace(copy.view(), pool_);
    rows = all_indices(rows.size());
  }
  const RowProducts& data = compact ? *compact : data_;
  Eigen::VectorXd combination(data.matrix().columns());
  const auto multiply = [&](const ArrayXd& direction) -> ArrayXd {
    ++products;
    ArrayXd product(direction.size());
    data.add_rows(rows, direction.data(), combination.setZero().data());
    data.multiply(rows, combination.data(), product.data(), pool_);
    return product + softness * direction + coupling_ * (intercepts * direction).sum() * intercepts;
  };

  ArrayXd step = ArrayXd::Zero(z.size());
  ArrayXd residual = slopes;
  ArrayXd direction = residual / diagonal;
  double size = (residual * direction).sum();
  for (const double goal = kReduction * size; size > goal && products < most_products_;) {
    const ArrayXd product = multiply(direction);
    const double length = size / (direction * product).sum();
    pool_.monitor().poll();
    if (!(length > 0 && std::isfinite(length)) || pool_.monitor().stopped()) break;
    step += length * direction;
    residual -= length * product;
    const double next_size = (residual.square() / diagonal).sum();
    direction = residual / diagonal + next_size / std::exchange(size, next_size) * direction;
  }

  const bool cut_short = products == most_products_;

  // The quadratic holds up to the bounds and, with a threshold, up to 0. The step is projected on
  // that box and shortened until it gains, as it must once it is wholly inside.
  const ArrayXd lower = (z * threshold_ > 0).select(0, gather(&Coordinate::lower));
  const ArrayXd upper = (z * threshold_ < 0).select(0, gather(&Coordinate::upper));
  const double inside = ((step > 0).select(upper - z, z - lower) / step.abs()).minCoeff();
  double taken = 0;
  for (const double length : {1.0, 0.5, 0.2, 0.05, std::min(inside * (1 + 1e-9), 0.05)}) {
    const ArrayXd next = (z + length * step).max(lower).min(upper);
    if (!(((next - z) * (slopes - multiply(next - z) / 2)).sum() > 0)) continue;
    for (Eigen::Index i = 0; i < z.size(); ++i) move_to(coordinates[free[i]], next[i]);
    taken = length;
    break;
  }
  // A restart loses what the steps have learnt of the small eigenvalues, so runs grow longer while
  // their whole steps are taken. A long run is wasted while the free set is still changing.
  most_products_ =
      taken < 1 ? kFewestProducts : std::min(most_products_ * (cut_short ? 3 : 2) / 2, 1000);
  return products;
}

}  // namespace karush
