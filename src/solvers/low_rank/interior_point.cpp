#include "solvers/low_rank/interior_point.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "data/row_products.h"

namespace karush {
namespace {

using Eigen::VectorXd;

/// The start is at least this share of each range from its bounds.
constexpr double kLeastFirstSlack = 1e-3;
constexpr double kShareOfLongestStep = 0.99;
/// Below these, relative to the start and to the objective's terms, steps only follow rounding.
constexpr double kLeastComplementarity = 1e-60;
constexpr double kLeastGap = 1e-18;

}  // namespace

LowRankInteriorPoint::LowRankInteriorPoint(const Dual& dual, const RowProducts& data,
                                           ThreadPool& pool)
    : dual_(dual),
      data_(data),
      pool_(pool),
      columns_(static_cast<Eigen::Index>(data.matrix().columns())),
      rows_(all_indices(data.matrix().rows())),
      targets_(dual.variables.size()),
      lower_(targets_.size()),
      upper_(targets_.size()),
      indicators_(Array::Zero(targets_.size())) {
  const Eigen::Index n = targets_.size();
  PerGroup above_lower = dual.sums;
  PerGroup ranges{};
  PerGroup target_sums{};
  for (Eigen::Index i = 0; i < n; ++i) {
    const Variable& variable = dual.variables[i];
    lower_[i] = variable.lower;
    upper_[i] = variable.upper;
    above_lower[variable.group] -= variable.lower;
    ranges[variable.group] += variable.upper - variable.lower;
    target_sums[variable.group] += (variable.upper - variable.lower) * variable.target;
  }
  range_ = upper_ - lower_;

  // The start meets the equalities. The biases take up the targets' means.
  point_.weights = VectorXd::Zero(columns_ + static_cast<Eigen::Index>(dual.groups));
  point_.lower.slack.resize(n);
  for (Eigen::Index i = 0; i < n; ++i) {
    const std::size_t g = dual.variables[i].group;
    targets_[i] = dual.variables[i].target - target_sums[g] / ranges[g];
    point_.lower.slack[i] =
        std::clamp(above_lower[g] / ranges[g], kLeastFirstSlack, 1 - kLeastFirstSlack);
  }
  point_.upper.slack = 1 - point_.lower.slack;
  // Without targets, only the start's own w gives the residuals a scale.
  if (targets_.isZero(0)) {
    point_.weights.head(columns_) = multiply_transposed(beta()).head(columns_);
  }
  residuals_ = targets_ - multiply(point_.weights);
  const double scale = residuals_.isZero(0) ? 1 : residuals_.abs().mean();
  point_.lower.multiplier = (-residuals_).max(0.0) + scale;
  point_.upper.multiplier = residuals_.max(0.0) + scale;
  first_complementarity_ = complementarity(point_, 0);
}

bool LowRankInteriorPoint::step() {
  auto& [weights, lower, upper] = point_;
  const double mu = complementarity(point_, 0);
  if (!(mu > kLeastComplementarity * first_complementarity_) || relative_gap() < kLeastGap)
    return false;
  const System system =
      factorise(range_ / (lower.multiplier / lower.slack + upper.multiplier / upper.slack));
  const VectorXd infeasible = infeasibility(beta(), weights);

  const Array zeros = Array::Zero(targets_.size());
  const Iterate predictor = direction(system, infeasible, zeros, zeros);
  const double trial = std::min(1.0, longest_step(predictor));
  const double goal = mu * std::pow(complementarity(predictor, trial) / mu, 3);
  // The second-order term is that of the step which could be taken, as a blocked one overshoots.
  const Iterate corrector = direction(
      system, infeasible, goal - trial * predictor.lower.slack * predictor.lower.multiplier,
      goal - trial * predictor.upper.slack * predictor.upper.multiplier);
  if (!corrector.weights.allFinite() || !corrector.lower.multiplier.allFinite()) return false;

  indicators_ =
      (lower.slack < upper.slack)
          .select(predictor.lower.slack / lower.slack, predictor.upper.slack / upper.slack);
  const double length = std::min(1.0, kShareOfLongestStep * longest_step(corrector));
  weights += length * corrector.weights;
  for (const auto side : {&Iterate::lower, &Iterate::upper}) {
    (point_.*side).slack += length * (corrector.*side).slack;
    (point_.*side).multiplier += length * (corrector.*side).multiplier;
  }
  residuals_ = targets_ - multiply(weights);
  return true;
}

double LowRankInteriorPoint::relative_gap() const {
  const double terms = (beta().abs() * (targets_.abs() + (targets_ - residuals_).abs())).sum();
  return 2 * range_.sum() * complementarity(point_, 0) / terms;
}

LowRankInteriorPoint::Point LowRankInteriorPoint::polish() const {
  constexpr int kMostFactorisations = 3;
  constexpr int kRefinements = 4;
  const auto& [start, lower, upper] = point_;
  VectorXd weights = start;
  Array values =
      (indicators_ < -0.5).select((lower.slack < upper.slack).select(lower_, upper_), beta());
  // With the barrier's θ, a variable moves the less the nearer it is to a bound.
  const Array theta = range_ / (lower.multiplier / lower.slack + upper.multiplier / upper.slack);
  for (int round = 0; round < kMostFactorisations; ++round) {
    const System system = factorise((values > lower_ && values < upper_).select(theta, 0));
    for (int refinement = 0; refinement < kRefinements; ++refinement) {
      // The last step only restores the equalities, whose terms may be far larger than w.
      const Array right =
          system.theta * (targets_ - multiply(weights)) * (refinement + 1 < kRefinements);
      const VectorXd change = system.factor.solve(infeasibility(values + right, weights));
      if (!change.allFinite()) break;
      weights += change;
      values += right - system.theta * multiply(change);
    }
    if ((values >= lower_ && values <= upper_).all()) break;
    values = values.max(lower_).min(upper_);
  }
  return {.w = weights.head(columns_), .beta = {values.begin(), values.end()}};
}

Eigen::ArrayXd LowRankInteriorPoint::multiply(const VectorXd& weights) const {
  std::vector<double> by_row(rows_.size());
  data_.multiply(rows_, weights.data(), by_row.data(), pool_);
  Array values(targets_.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    values[i] = by_row[dual_.variables[i].row] + weights[columns_ + dual_.variables[i].group];
  }
  return values;
}

VectorXd LowRankInteriorPoint::multiply_transposed(const Array& values) const {
  std::vector<double> by_row(rows_.size());
  std::vector<CompensatedSum> sums(point_.weights.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    by_row[dual_.variables[i].row] += values[i];
    sums[columns_ + dual_.variables[i].group].add(values[i]);
  }
  // The terms of Xᵀβ may cancel almost wholly, so only short runs of them are summed plainly.
  constexpr std::size_t kRun = 16;
  VectorXd run(columns_);
  for (std::size_t k = 0; k < rows_.size(); k += kRun) {
    data_.add_rows(slice_of(std::span(rows_), k, kRun), &by_row[k], run.setZero().data());
    for (Eigen::Index j = 0; j < columns_; ++j) sums[j].add(run[j]);
  }
  return VectorXd::NullaryExpr(std::ssize(sums), [&](Eigen::Index j) { return sums[j].value(); });
}

Eigen::ArrayXd LowRankInteriorPoint::beta() const {
  // Measured from the bound that is 0, a tiny β keeps its digits.
  return range_ * (lower_ == 0).select(point_.lower.slack, -point_.upper.slack);
}

VectorXd LowRankInteriorPoint::infeasibility(const Array& beta, const VectorXd& weights) const {
  VectorXd result = multiply_transposed(beta);
  result.head(columns_) -= weights.head(columns_);
  result.tail(dual_.groups) -= VectorXd::Map(dual_.sums.data(), result.size() - columns_);
  return result;
}

LowRankInteriorPoint::System LowRankInteriorPoint::factorise(Array theta) const {
  const Eigen::Index size = point_.weights.size();
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(size, size);
  std::vector<double> by_row(rows_.size());
  for (Eigen::Index j = columns_; j < size; ++j) {
    Array in_group = Array::Zero(theta.size());
    for (Eigen::Index i = 0; i < theta.size(); ++i) {
      if (columns_ + dual_.variables[i].group == j) in_group[i] = theta[i];
      by_row[dual_.variables[i].row] += in_group[i];
    }
    matrix.col(j) = multiply_transposed(in_group);
    if (matrix(j, j) == 0) matrix(j, j) = kInfinity;  // No variable can move, so the bias stays.
  }
  matrix.topLeftCorner(columns_, columns_) = sum_outer_products(data_, rows_, by_row, pool_);
  matrix.diagonal().head(columns_).array() += 1;

  // Rounding may have swallowed I where columns are collinear. A relative ridge has no units.
  System system{.theta = std::move(theta), .factor = {}};
  for (const double ridge : {1e-15, 1e-13, 1e-10}) {
    matrix.diagonal() *= 1 + ridge;
    if (system.factor.compute(matrix).info() == Eigen::Success) break;
  }
  return system;
}

// Stationarity is residual + z_lower − z_upper = 0. Eliminating the multipliers z leaves
// Δβ = θ · (right − A Δweights), and then the system gives Δweights.
LowRankInteriorPoint::Iterate LowRankInteriorPoint::direction(const System& system,
                                                              const VectorXd& infeasible,
                                                              const Array& lower_goal,
                                                              const Array& upper_goal) const {
  const auto& [weights, lower, upper] = point_;
  const Array right = residuals_ + lower_goal / lower.slack - upper_goal / upper.slack;
  Iterate step;
  step.weights = system.factor.solve(infeasible + multiply_transposed(system.theta * right));
  step.lower.slack = system.theta * (right - multiply(step.weights)) / range_;
  step.upper.slack = -step.lower.slack;
  step.lower.multiplier =
      (lower_goal - lower.multiplier * step.lower.slack) / lower.slack - lower.multiplier;
  step.upper.multiplier =
      (upper_goal - upper.multiplier * step.upper.slack) / upper.slack - upper.multiplier;
  return step;
}

double LowRankInteriorPoint::longest_step(const Iterate& step) const {
  const auto fastest_fall = [](const Side& change, const Side& side) {
    return -(change.slack / side.slack).min(change.multiplier / side.multiplier).minCoeff();
  };
  return 1 / std::max({fastest_fall(step.lower, point_.lower),
                       fastest_fall(step.upper, point_.upper), 1e-9});
}

double LowRankInteriorPoint::complementarity(const Iterate& step, double length) const {
  const auto sum = [&](const Side& change, const Side& side) {
    return (range_ * (side.slack + length * change.slack) *
            (side.multiplier + length * change.multiplier))
        .sum();
  };
  return (sum(step.lower, point_.lower) + sum(step.upper, point_.upper)) / (2 * range_.sum());
}

}  // namespace karush
