#include "solvers/linear/augmented_lagrangian.h"

#include <algorithm>

namespace karush {
namespace {

using Eigen::VectorXd;

constexpr std::size_t kPiece = 4096;
/// The steepness is one over the width of the band, in units of the targets' size.
constexpr double kSteepest = 1e7;

}  // namespace

AugmentedLagrangian::AugmentedLagrangian(const LinearProblem& problem, const LinearPoint& start,
                                         ThreadPool& pool)
    : problem_(problem),
      pool_(pool),
      weights_(problem.columns() + 1),
      errors_(problem.size()),
      centres_(problem.size()),
      changes_(problem.size()) {
  weights_ << start.w, start.bias;
  if (!start.w.isZero(0)) problem.data.multiply(problem.rows, start.w.data(), errors_.data(), pool);
  for (std::size_t i = 0; i < problem.size(); ++i) {
    errors_[i] = problem.targets[i] - errors_[i] - start.bias;
    centres_[i] = start.beta[i] / problem.costs[i];
  }
  const auto [lowest, highest] = std::ranges::minmax(problem.targets);
  const double spread =
      problem.has_bias && highest > lowest ? (highest - lowest) / 2 : std::max(highest, -lowest);
  unit_ = spread > 0 ? spread : 1;
  const double mean_cost =
      std::accumulate(problem.costs.begin(), problem.costs.end(), 0.0) / problem.size();
  // A squared loss is smooth as it is. A high cost steepens the loss as a narrow band does.
  set_steepness(problem.squared ? 1e16 : std::min(1 / unit_, 0.5 / mean_cost));
}

AugmentedLagrangian::Gaps AugmentedLagrangian::evaluate() {
  const Eigen::Index d = problem_.columns();
  Gaps result{.primal = weights_.head(d).squaredNorm() / 2};
  descent_ = -weights_;
  descent_[d] = 0;
  largest_pull_ = 0;
  curved_.rows.clear();
  curved_.curvatures.clear();
  std::vector<Index> rows(kPiece);
  std::vector<double> betas(kPiece);
  for (std::size_t begin = 0; begin < problem_.size(); begin += kPiece) {
    std::size_t pulling = 0;
    for (std::size_t i = begin; i < std::min(begin + kPiece, problem_.size()); ++i) {
      const auto [pull, curves] = respond(i, errors_[i]);
      const double cost = problem_.costs[i];
      const double loss = problem_.loss(i, errors_[i]);
      result.primal += cost * loss;
      result.outer_gap += cost * (loss + problem_.conjugate(pull) - pull * errors_[i]);
      largest_pull_ = std::max(largest_pull_, std::abs(pull));
      descent_[d] += cost * pull;
      rows[pulling] = problem_.rows[i];
      betas[pulling] = cost * pull;
      pulling += pull != 0;
      if (!curves) continue;
      curved_.rows.push_back(problem_.rows[i]);
      curved_.curvatures.push_back(cost * slope_);
    }
    problem_.data.add_rows({rows.data(), pulling}, betas.data(), descent_.data());
  }
  if (!problem_.has_bias) descent_[d] = 0;
  result.inner_gap = descent_.head(d).squaredNorm() / 2 + std::abs(descent_[d]) * unit_;
  return result;
}

double AugmentedLagrangian::newton_step() {
  const Eigen::Index d = problem_.columns();
  const VectorXd step = solve_newton_system(problem_, curved_, descent_, 0.1, pool_);
  const double decrease = descent_.dot(step);
  if (!(decrease > 0 && std::isfinite(decrease))) return 0;
  problem_.data.multiply(problem_.rows, step.data(), changes_.data(), pool_);
  for (double& change : changes_) change += step[d];
  const double length = search_line(step, decrease);
  weights_ += length * step;
  for (std::size_t i = 0; i < errors_.size(); ++i) errors_[i] -= length * changes_[i];
  return decrease / 2;
}

void AugmentedLagrangian::update_multipliers() {
  for (std::size_t i = 0; i < centres_.size(); ++i) centres_[i] = respond(i, errors_[i]).pull;
  const double steepest = kSteepest * std::min(1.0, largest_pull_) / unit_;
  set_steepness(band_is_too_narrow() ? steepest / 10
                                     : std::max(steepness_, std::min(3 * steepness_, steepest)));
}

bool AugmentedLagrangian::band_is_too_narrow() const {
  return largest_pull_ > 0 && slope_ * unit_ > 100 * kSteepest * largest_pull_;
}

LinearPoint AugmentedLagrangian::point() const {
  const Eigen::Index d = problem_.columns();
  LinearPoint point{
      .w = weights_.head(d), .bias = weights_[d], .beta = std::vector<double>(problem_.size())};
  for (std::size_t i = 0; i < problem_.size(); ++i) {
    point.beta[i] = problem_.costs[i] * respond(i, errors_[i]).pull;
  }
  return point;
}

inline AugmentedLagrangian::Response AugmentedLagrangian::respond(std::size_t i,
                                                                  double error) const {
  const double shifted = centres_[i] * softness_ + error;
  const double free = slope_ * (shifted - std::clamp(shifted, -problem_.epsilon, problem_.epsilon));
  const double pull = std::min(std::max(free, problem_.lowest_pull(i)), problem_.highest_pull(i));
  return {.pull = pull,
          .curves = static_cast<bool>((pull == free) & (std::abs(shifted) >= problem_.epsilon))};
}

void AugmentedLagrangian::set_steepness(double steepness) {
  steepness_ = steepness;
  softness_ = 1 / steepness;
  slope_ = 1 / (softness_ + (problem_.squared ? 0.5 : 0));
}

Eigen::Vector2d AugmentedLagrangian::loss_derivatives(double length) {
  std::vector<Eigen::Vector2d> pieces(divide_up(problem_.size(), kPiece));
  pool_.run_ranges(problem_.size(), kPiece, [&](std::size_t begin, std::size_t end) {
    double first = 0;
    double second = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const auto [pull, curves] = respond(i, errors_[i] - length * changes_[i]);
      const double rate = problem_.costs[i] * changes_[i];
      first -= rate * pull;
      second += rate * changes_[i] * curves;
    }
    pieces[begin / kPiece] = {first, second * slope_};
  });
  return std::accumulate(pieces.begin(), pieces.end(), Eigen::Vector2d(0, 0));
}

double AugmentedLagrangian::search_line(const VectorXd& step, double decrease) {
  const auto direction = step.head(problem_.columns());
  const double start = weights_.head(problem_.columns()).dot(direction);
  const double norm = direction.squaredNorm();
  double low = 0;
  double high = kInfinity;
  double length = 1;
  for (int attempt = 0; attempt < 60; ++attempt) {
    const Eigen::Vector2d loss = loss_derivatives(length);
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
