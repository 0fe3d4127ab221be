#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "data/row_products.h"
#include "solvers/conjugate_gradients.h"
#include "solvers/linear/methods.h"

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The share of a diagonal entry that centring may leave as rounding, and the ridge for a factor.
constexpr double kDiagonalRounding = 1e-12;
constexpr double kRidge = 1e-14;
/// The penalty is one over the width of the band, in units of the targets' size.
constexpr double kLargestPenalty = 1e7;
constexpr double kPenaltyGrowth = 3;
/// A squared loss is smooth as it is, so its band has no width.
constexpr double kNoSmoothing = 1e16;
/// The relative error of a Newton step, and the share of its slope that a line search may leave.
constexpr double kStepAccuracy = 0.1;
constexpr double kSlopeLeft = 0.05;
constexpr int kMostLineSteps = 60;

/// The system with the bias eliminated, which centres the rows on their weighted mean μ:
/// H = I + Σ curvature · (x − μ)(x − μ)ᵀ.
struct Centred {
  CurvedRows& curved;
  /// Σ curvature, or 0 if there is no bias.
  double total;
  VectorXd mean;

  [[nodiscard]] VectorXd diagonal() const {
    const VectorXd squares = curved.squares();
    return (squares - total * mean.cwiseAbs2()).cwiseMax(kDiagonalRounding * squares).array() + 1;
  }
};

std::optional<VectorXd> solve_directly(const Centred& system, const VectorXd& right) {
  const Eigen::Index d = right.size();
  MatrixXd matrix = system.curved.outer_products();
  matrix.diagonal() = matrix.diagonal() * (1 + kRidge) + VectorXd::Ones(d);
  matrix.selfadjointView<Eigen::Upper>().rankUpdate(system.mean, -system.total);
  const Eigen::LLT<MatrixXd, Eigen::Upper> factor(matrix);
  return factor.info() == Eigen::Success ? std::optional<VectorXd>(factor.solve(right))
                                         : std::nullopt;
}

/// Scales down the columns whose diagonal is over `multiple` times the median. Jacobi's
/// preconditioner would scatter the many eigenvalues that are 1.
VectorXd precondition(const VectorXd& diagonal, double multiple) {
  constexpr Eigen::Index kSample = 50'000;
  const Eigen::Index stride = 1 + diagonal.size() / kSample;
  std::vector<double> used;
  for (Eigen::Index j = 0; j < diagonal.size(); j += stride) {
    if (diagonal[j] > 1) used.push_back(diagonal[j]);
  }
  if (used.empty()) return VectorXd::Ones(diagonal.size());
  return (multiple * median(std::move(used)) / diagonal.array()).min(1.0);
}

VectorXd solve_iteratively(const Centred& system, VectorXd residual, double multiple,
                           const Monitor& monitor) {
  constexpr int kMostSteps = 500;
  const VectorXd scales = precondition(system.diagonal(), multiple);
  const double goal = kStepAccuracy * kStepAccuracy * residual.cwiseAbs2().dot(scales);
  return conjugate_gradients(
      [&](const VectorXd& v) { return system.curved.multiply(v, system.mean); },
      std::move(residual), scales,
      [&](int steps, double error) {
        return steps < kMostSteps && error > goal && !monitor.stopped();
      });
}

/// Solves (I + Σ curvature · x̃x̃ᵀ) step = right, where x̃ is a row with a last entry for the bias,
/// and that entry has no part in I. Tall data gets a Cholesky factorisation of the matrix, and wide
/// data conjugate gradients, to a relative error of `kStepAccuracy`. It may narrow the rows.
VectorXd solve_newton_system(const LinearSummary& problem, CurvedRows& curved,
                             const VectorXd& right, const Monitor& monitor) {
  constexpr Eigen::Index kWidestDirect = 2000;
  constexpr double kUsualSteps = 60;
  constexpr double kNegligibleWork = 1e6;
  constexpr double kDominantColumn = 1000;
  const Eigen::Index d = problem.columns;
  Centred system{.curved = curved, .total = 0, .mean = zero_vector(d)};
  if (problem.has_bias && curved.size() > 0) {
    system.total = curved.add_rows(system.mean);
    system.mean /= system.total;
  }
  const VectorXd reduced = right.head(d) - right[d] * system.mean;

  const auto count = static_cast<double>(curved.size());
  const double entries = static_cast<double>(problem.non_zeros) / static_cast<double>(problem.rows);
  const double forming = count * outer_product_work(entries, d);
  const bool direct =
      d <= kWidestDirect &&
      forming + std::pow(d, 3) / 24 < kNegligibleWork + kUsualSteps * 4 * (count * entries + 3 * d);
  std::optional<VectorXd> w = direct ? solve_directly(system, reduced) : std::nullopt;
  // Scaling many columns shortens the solve, unless a narrow band leaves fewer curved rows than
  // columns. Then only those that dwarf the others are scaled.
  const double multiple = problem.squared || count >= d ? 1 : kDominantColumn;
  const bool few_rows = count * entries < 4.0 * d;
  if (!w && few_rows) {
    // H is the identity on the columns that no curved row has, so the steps can leave them out.
    const std::vector<Index> used = curved.narrow();
    const Centred narrow{.curved = curved, .total = system.total, .mean = system.mean(used)};
    VectorXd& whole = w.emplace(reduced);
    whole(used) = solve_iteratively(narrow, reduced(used), multiple, monitor);
  }
  if (!w) w = solve_iteratively(system, reduced, multiple, monitor);

  // With no curved row the loss is linear in the bias, and the line search sets the length.
  VectorXd step = zero_vector(d + 1);
  step << *w, system.total > 0 ? right[d] / system.total - system.mean.dot(*w) : right[d];
  return step;
}

/// The augmented Lagrangian method, with semismooth Newton steps (Yan and Li, 2020). Around the
/// current scaled multipliers the loss is smoothed over a band, and only the rows in that band
/// enter a step's linear system. The scaled multipliers then move, and the band narrows. Unlike
/// coordinate descent, it hardly slows down as C grows, and an unpenalised bias costs it nothing.
class AugmentedLagrangian {
 public:
  AugmentedLagrangian(RowSums& rows, const LinearPoint& start, const Monitor& monitor)
      : rows_(rows),
        problem_(rows.summary()),
        monitor_(monitor),
        weights_(problem_.columns + 1),
        descent_(zero_vector(weights_.size())) {
    weights_ << start.w, start.bias;
    rows.start(start);
    const double mean_cost = problem_.total_cost / problem_.size;
    // A high cost steepens the loss as a narrow band does.
    set_penalty(problem_.squared ? kNoSmoothing : std::min(1 / unit_, 0.5 / mean_cost));
  }

  /// The gap's two parts: one that moving the scaled multipliers closes, and one that Newton steps
  /// close.
  struct Gaps {
    double primal = 0;
    double outer_gap = 0;
    double inner_gap = 0;
  };

  /// Finds the gradient and the curved rows at the current point.
  Gaps evaluate() {
    const Eigen::Index d = problem_.columns;
    LossSums sums{.primal = weights_.head(d).squaredNorm() / 2};
    descent_ = -weights_;
    descent_[d] = 0;
    rows_.evaluate(sums, descent_);
    largest_u_ = sums.largest_u;
    if (!problem_.has_bias) descent_[d] = 0;
    return {.primal = sums.primal,
            .outer_gap = sums.outer_gap,
            .inner_gap = descent_.head(d).squaredNorm() / 2 + std::abs(descent_[d]) * unit_};
  }

  /// Requires `evaluate`. Returns the Newton decrement: about how far the smoothed objective was
  /// above its minimum.
  double newton_step() {
    const VectorXd step = solve_newton_system(problem_, rows_.curved_rows(), descent_, monitor_);
    const double decrease = descent_.dot(step);
    if (!(decrease > 0 && std::isfinite(decrease))) return 0;
    rows_.set_direction(step);
    const double length = search_line(step, decrease);
    weights_ += length * step;
    rows_.move(length);
    return decrease / 2;
  }

  /// Centres the smoothing on the current scaled multipliers, and narrows the band unless it is too
  /// narrow.
  void update_multipliers() {
    rows_.recentre();
    const double largest = kLargestPenalty * std::min(1.0, largest_u_) / unit_;
    set_penalty(band_is_too_narrow()
                    ? largest / 10
                    : std::max(penalty_, std::min(kPenaltyGrowth * penalty_, largest)));
  }

  /// Whether the scaled multipliers come from errors near rounding, as when C is far more than the
  /// rows need.
  [[nodiscard]] bool band_is_too_narrow() const {
    return largest_u_ > 0 && smoothing_.slope * unit_ > 100 * kLargestPenalty * largest_u_;
  }

  /// Its Σβ is only near 0.
  [[nodiscard]] LinearPoint point() const {
    const Eigen::Index d = problem_.columns;
    return {.w = weights_.head(d), .bias = weights_[d], .beta = rows_.multipliers()};
  }

 private:
  void set_penalty(double penalty) {
    penalty_ = penalty;
    smoothing_.proximal_weight = 1 / penalty;
    smoothing_.slope = 1 / (smoothing_.proximal_weight + (problem_.squared ? 0.5 : 0));
    rows_.set_smoothing(smoothing_);
  }

  /// The derivative along the step is piecewise linear and rising. Newton's method finds its zero,
  /// with bisection whenever it leaves the bracket.
  double search_line(const VectorXd& step, double decrease) {
    const auto direction = step.head(problem_.columns);
    const double start = weights_.head(problem_.columns).dot(direction);
    const double norm = direction.squaredNorm();
    double low = 0;
    double high = kInfinity;
    double length = 1;
    for (int attempt = 0; attempt < kMostLineSteps; ++attempt) {
      const Eigen::Vector2d loss = rows_.derivatives(length);
      const double derivative = start + length * norm + loss[0];
      if (std::abs(derivative) <= kSlopeLeft * decrease) return length;
      (derivative < 0 ? low : high) = length;
      length -= derivative / (norm + loss[1]);
      if (length > low && length < high) continue;
      length = high == kInfinity ? 4 * low : (low == 0 ? high / 8 : std::sqrt(low * high));
    }
    return low;
  }

  RowSums& rows_;
  const LinearSummary& problem_;
  const Monitor& monitor_;
  /// w, then the bias.
  Eigen::VectorXd weights_;
  Eigen::VectorXd descent_;
  double largest_u_ = 0;
  /// The targets' size.
  double unit_ = problem_.target_size;
  double penalty_ = 1;
  Smoothing smoothing_;
};

}  // namespace

LinearSolution solve_by_augmented_lagrangian(RowSums& rows, LinearPoint start, StoppingRule& rule,
                                             const Monitor& monitor) {
  /// Newton steps have done their part once their gain is this share of what is left.
  constexpr double kSmallGain = 0.01;
  AugmentedLagrangian method(rows, std::exchange(start, {}), monitor);
  double decrement = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < StoppingRule::kStepsToStall; ++idle) {
    auto [primal, outer_gap, inner_gap] = method.evaluate();
    const double gap = primal == 0 ? 0 : (outer_gap + inner_gap) / primal;
    if (auto solution = rule.check(method, gap)) return std::move(*solution);
    if (gap < to_beat || decrement > StoppingRule::kObjectiveRounding * primal) idle = 0;
    to_beat = std::min(to_beat, gap / 2);

    const bool outer_gap_leads = outer_gap > rule.aim() * primal / 2 &&
                                 std::min(decrement, inner_gap) <= kSmallGain * outer_gap;
    if (outer_gap_leads || (method.band_is_too_narrow() && decrement <= kSmallGain * primal)) {
      method.update_multipliers();
      method.evaluate();
    }
    decrement = method.newton_step();
  }
  return rule.give_up(method.point(), Status::precision_limit);
}

}  // namespace karush
