#include "solvers/linear/coordinate_descent.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "data/row_reader.h"
#include "solvers/conjugate_gradients.h"
#include "solvers/linear/methods.h"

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
    const double slope_at_zero = slope + curvature(c) * c.z;
    const double second = std::max(curvature(c) + c.ridge, std::numeric_limits<double>::min());
    const double best =
        std::clamp((slope_at_zero - std::clamp(slope_at_zero, -threshold_, threshold_)) / second,
                   c.lower, c.upper);
    if (best == c.z) {
      distances[i] = std::abs(std::abs(slope - c.ridge * c.z) - threshold_);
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
  // A run costs as much as dozens of sweeps, and on sparse rows those often finish first.
  constexpr std::size_t kSparseSweeps = 30;
  if (gains_.size() < (data_.matrix().is_dense() || threshold_ > 0 ? kSweeps : kSparseSweeps) ||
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
  return free.empty() || awaits_bounds ? 0 : free.size() * move_together(free);
}

double CoordinateDescent::error(const Coordinate& coordinate) const {
  return coordinate.target - data_.dot(coordinate.row, v.data()) - coordinate.intercept * bias;
}

double CoordinateDescent::curvature(const Coordinate& coordinate) const {
  // A negative coupling may cancel the norm, down to its rounding.
  constexpr double kRounding = 1e-12;
  const double norm = data_.squared_norm(coordinate.row);
  return std::max(norm + coupling_ * coordinate.intercept * coordinate.intercept, kRounding * norm);
}

void CoordinateDescent::move_to(Coordinate& coordinate, double z) {
  const double change = z - std::exchange(coordinate.z, z);
  data_.add_row(coordinate.row, change, v.data());
  bias += coupling_ * coordinate.intercept * change;
}

int CoordinateDescent::move_together(std::span<const Index> free) {
  using Eigen::ArrayXd;
  constexpr int kFewestProducts = 30;
  constexpr int kMostProducts = 1000;
  constexpr double kReduction = 1e-3;
  const auto gather = [&](const auto& value_of) -> ArrayXd {
    return ArrayXd::NullaryExpr(std::ssize(free), [&](Eigen::Index i) {
      return std::invoke(value_of, coordinates[free[i]]);
    });
  };
  std::vector<Index> rows(free.size());
  std::ranges::transform(free, rows.begin(), [&](Index k) { return coordinates[k].row; });
  const ArrayXd z = gather(&Coordinate::z);
  const ArrayXd ridge = gather(&Coordinate::ridge);
  const ArrayXd intercepts = gather(&Coordinate::intercept);
  const ArrayXd diagonal = gather([&](const Coordinate& c) { return curvature(c); }) + ridge;
  const ArrayXd slopes =
      gather([&](const Coordinate& c) { return error(c); }) - ridge * z - threshold_ * z.sign();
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
    return product + ridge * direction + coupling_ * (intercepts * direction).sum() * intercepts;
  };

  const double goal = kReduction * (slopes.square() / diagonal).sum();
  const ArrayXd step =
      conjugate_gradients(multiply, slopes, diagonal.inverse(), [&](int steps, double error) {
        pool_.monitor().poll();
        return error > goal && steps < most_products_ && !pool_.monitor().stopped();
      });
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
  most_products_ = taken < 1 ? kFewestProducts
                             : std::min(most_products_ * (cut_short ? 3 : 2) / 2, kMostProducts);
  return products;
}

namespace {

/// A larger coupling shortens the steps, and with a smaller one the bias lags.
double bias_coupling(const LinearProblem& problem) {
  constexpr double kShareOfNorm = 0.03;
  if (!problem.has_bias) return 0;
  std::vector<double> norms(problem.size());
  std::ranges::transform(problem.rows, norms.begin(),
                         [&](Index row) { return problem.data.squared_norm(row); });
  return kShareOfNorm * median(std::move(norms));
}

std::vector<CoordinateDescent::Coordinate> dual_coordinates(const LinearProblem& problem,
                                                            std::span<const double> beta) {
  std::vector<CoordinateDescent::Coordinate> coordinates(problem.size());
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const double lower = problem.costs[i] * problem.lowest_u(i);
    const double upper = problem.costs[i] * problem.highest_u(i);
    coordinates[i] = {.row = problem.rows[i],
                      .z = std::clamp(beta[i], lower, upper),
                      .target = problem.targets[i],
                      .lower = lower,
                      .upper = upper,
                      .ridge = problem.squared ? 0.5 / problem.costs[i] : 0};
  }
  return coordinates;
}

/// Solves the dual of an L2-penalised problem one multiplier at a time. Wide rows hardly overlap,
/// so each multiplier can be set almost without regard to the others. Σβ = 0 is approached by the
/// method of multipliers: the bias follows the sum.
class DualAscent {
 public:
  DualAscent(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool)
      : problem_(problem),
        coupling_(bias_coupling(problem)),
        descent_(problem.data, dual_coordinates(problem, start.beta), problem.epsilon, coupling_,
                 pool) {
    descent_.bias = start.bias;
    for (const auto& coordinate : descent_.coordinates) {
      problem.data.add_row(coordinate.row, coordinate.z, descent_.v.data());
      sum_ += coordinate.z;
    }
  }

  /// Makes about as many visits as there are rows. Returns an estimate of the relative duality
  /// gap, which is within the aim only if the point is worth certifying.
  double advance(double aim) {
    /// All rows become active again when the gap has fallen to this share of their last one.
    constexpr double kReduction = 0.02;
    /// Near the end, the few active rows are solved beyond the aim. That is cheap, and likely to
    /// pass the certificate, which looks at all the rows in any case.
    constexpr double kPolish = 0.4;
    constexpr double kNearTheEnd = 30;
    const double largest_loss = problem_.largest_counted_loss();
    for (std::size_t visits = 0; visits < problem_.size();) {
      const bool whole = descent_.all_active();
      const double bias_before = descent_.bias;
      double losses = 0;
      double gap = 0;
      visits += descent_.sweep([&](Index i, double error) {
        const double cost = problem_.costs[i];
        const double beta = descent_.coordinates[i].z;
        const double loss = problem_.loss(i, error);
        losses += cost * std::min(loss, largest_loss);
        gap += cost * (loss + problem_.conjugate(beta / cost)) - beta * error;
      });
      if (coupling_ > 0) {
        sum_ += (descent_.bias - bias_before) / coupling_;
        descent_.bias += coupling_ * sum_;
        gap += std::abs(sum_);
      }
      if (whole) {
        objective_ = descent_.v.squaredNorm() / 2 + losses;
        gap_ = gap;
      }
      const bool nearly = gap_ <= kNearTheEnd * aim * objective_;
      if (gap > (nearly ? kPolish * aim * objective_ : kReduction * gap_)) continue;
      descent_.activate_all();
      if (nearly) return gap / objective_;
    }
    return std::max(gap_ / objective_, 2 * aim);
  }

  /// Its Σβ is only near 0.
  [[nodiscard]] LinearPoint point() const {
    LinearPoint point{.w = descent_.v, .bias = descent_.bias, .beta = {}};
    for (const auto& coordinate : descent_.coordinates) point.beta.push_back(coordinate.z);
    return point;
  }

 private:
  const LinearProblem& problem_;
  /// How far the bias moves for a unit change of Σβ.
  double coupling_;
  CoordinateDescent descent_;
  /// Σβ.
  double sum_ = 0;
  /// As of the last sweep over all the rows.
  double objective_ = 0;
  double gap_ = kInfinity;
};

}  // namespace

std::optional<LinearSolution> solve_by_dual_ascent(const LinearProblem& problem, LinearPoint& point,
                                                   int passes, StoppingRule& rule,
                                                   ThreadPool& pool) {
  DualAscent ascent(problem, point, pool);
  double gap = kInfinity;
  for (int pass = 0; pass < passes; ++pass) {
    if (auto solution = rule.check(ascent, gap)) return solution;
    gap = ascent.advance(rule.aim());
  }
  point = ascent.point();
  return std::nullopt;
}

}  // namespace karush
