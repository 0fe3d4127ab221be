#include "solvers/linear/augmented_lagrangian.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <optional>
#include <utility>

#include "data/row_products.h"
#include "solvers/conjugate_gradients.h"
#include "solvers/linear/row_sums.h"

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The share of a diagonal entry that centring may leave as rounding, and the ridge for a factor.
constexpr double kDiagonalRounding = 1e-12;
constexpr double kRidge = 1e-14;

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
                           double accuracy, const Monitor& monitor) {
  constexpr int kMostSteps = 500;
  const VectorXd scales = precondition(system.diagonal(), multiple);
  const double goal = accuracy * accuracy * residual.cwiseAbs2().dot(scales);
  return conjugate_gradients(
      [&](const VectorXd& v) { return system.curved.multiply(v, system.mean); },
      std::move(residual), scales,
      [&](int steps, double error) {
        return steps < kMostSteps && error > goal && !monitor.stopped();
      });
}

/// H is the identity on the columns that no curved row has, so the steps can leave them out.
VectorXd solve_on_used_columns(const Centred& system, VectorXd right, double multiple,
                               double accuracy, const Monitor& monitor) {
  const std::vector<Index> used = system.curved.narrow();
  const Centred narrow{.curved = system.curved, .total = system.total, .mean = system.mean(used)};
  right(used) = solve_iteratively(narrow, right(used), multiple, accuracy, monitor);
  return right;
}

/// Solves (I + Σ curvature · x̃x̃ᵀ) step = right, where x̃ is a row with a last entry for the bias,
/// and that entry has no part in I. Tall data gets a Cholesky factorisation of the matrix, and wide
/// data conjugate gradients, to a relative error of `accuracy`. It may narrow the rows.
VectorXd solve_newton_system(const LinearSummary& problem, CurvedRows& curved,
                             const VectorXd& right, double accuracy, const Monitor& monitor) {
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
  if (!w)
    w = (few_rows ? solve_on_used_columns : solve_iteratively)(system, reduced, multiple, accuracy,
                                                               monitor);

  // With no curved row the loss is linear in the bias, and the line search sets the length.
  VectorXd step = zero_vector(d + 1);
  step << *w, system.total > 0 ? right[d] / system.total - system.mean.dot(*w) : right[d];
  return step;
}

using Eigen::VectorXd;

/// The penalty is one over the width of the band, in units of the targets' size.
constexpr double kLargestPenalty = 1e7;
constexpr double kPenaltyGrowth = 3;
/// A squared loss is smooth as it is, so its band has no width.
constexpr double kNoSmoothing = 1e16;
/// The relative error of a Newton step, and the share of its slope that a line search may leave.
constexpr double kStepAccuracy = 0.1;
constexpr double kSlopeLeft = 0.05;
constexpr int kMostLineSteps = 60;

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
  // A high cost steepens the loss as a narrow band does.
  set_penalty(problem_.squared ? kNoSmoothing : std::min(1 / unit_, 0.5 / mean_cost));
}

AugmentedLagrangian::Gaps AugmentedLagrangian::evaluate() {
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

double AugmentedLagrangian::newton_step() {
  const VectorXd step =
      solve_newton_system(problem_, rows_.curved_rows(), descent_, kStepAccuracy, monitor_);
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
  const double largest = kLargestPenalty * std::min(1.0, largest_u_) / unit_;
  set_penalty(band_is_too_narrow()
                  ? largest / 10
                  : std::max(penalty_, std::min(kPenaltyGrowth * penalty_, largest)));
}

bool AugmentedLagrangian::band_is_too_narrow() const {
  return largest_u_ > 0 && smoothing_.slope * unit_ > 100 * kLargestPenalty * largest_u_;
}

LinearPoint AugmentedLagrangian::point() const {
  const Eigen::Index d = problem_.columns;
  return {.w = weights_.head(d), .bias = weights_[d], .beta = rows_.multipliers()};
}

void AugmentedLagrangian::set_penalty(double penalty) {
  penalty_ = penalty;
  smoothing_.proximal_weight = 1 / penalty;
  smoothing_.slope = 1 / (smoothing_.proximal_weight + (problem_.squared ? 0.5 : 0));
  rows_.set_smoothing(smoothing_);
}

double AugmentedLagrangian::search_line(const VectorXd& step, double decrease) {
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

}  // namespace karush
