#include "solvers/linear/local_sums.h"

#include <algorithm>

#include "certify/linear_certificate.h"

namespace karush {
namespace {

constexpr std::size_t kPiece = 4096;

}  // namespace

Eigen::Vector2d sum_sides(std::span<const double> betas) {
  double up = 0;
  double down = 0;
  for (const double beta : betas) (beta > 0 ? up : down) += std::abs(beta);
  return {up, down};
}

void balance(std::span<double> betas, const Eigen::Vector2d& sides) {
  const double up = sides[0];
  const double down = sides[1];
  for (double& beta : betas) {
    if (beta != 0) beta *= std::min(1.0, beta > 0 ? down / up : up / down);
  }
}

inline LocalSums::Response LocalSums::respond(std::size_t i, double error) const {
  const double shifted = centres_[i] * smoothing_.softness + error;
  const double free =
      smoothing_.slope * (shifted - std::clamp(shifted, -problem_.epsilon, problem_.epsilon));
  const double pull = std::min(std::max(free, problem_.lowest_pull(i)), problem_.highest_pull(i));
  return {.pull = pull,
          .curves = static_cast<bool>((pull == free) & (std::abs(shifted) >= problem_.epsilon))};
}

void LocalSums::start(const LinearPoint& point) {
  for (auto* values : {&errors_, &centres_, &changes_}) values->assign(problem_.size(), 0);
  if (!point.w.isZero(0))
    problem_.data.multiply(problem_.rows, point.w.data(), errors_.data(), pool_);
  for (std::size_t i = 0; i < problem_.size(); ++i)
    errors_[i] = problem_.targets[i] - errors_[i] - point.bias;
  for (std::size_t i = 0; i < point.beta.size(); ++i)
    centres_[i] = point.beta[i] / problem_.costs[i];
}

void LocalSums::recentre() {
  for (std::size_t i = 0; i < centres_.size(); ++i) centres_[i] = respond(i, errors_[i]).pull;
}

void LocalSums::evaluate(LossSums& sums, Eigen::VectorXd& descent) {
  const Eigen::Index d = problem_.columns();
  LossSums result = sums;  // A copy can stay in registers.
  const double largest_loss = problem_.largest_counted_loss();
  curved_.clear();
  std::vector<Index> rows(kPiece);
  std::vector<double> betas(kPiece);
  for (std::size_t begin = 0; begin < problem_.size(); begin += kPiece) {
    std::size_t pulling = 0;
    for (std::size_t i = begin; i < std::min(begin + kPiece, problem_.size()); ++i) {
      const auto [pull, curves] = respond(i, errors_[i]);
      const double cost = problem_.costs[i];
      const double loss = problem_.loss(i, errors_[i]);
      result.primal += cost * std::min(loss, largest_loss);
      result.outer_gap += cost * (loss + problem_.conjugate(pull) - pull * errors_[i]);
      result.largest_pull = std::max(result.largest_pull, std::abs(pull));
      descent[d] += cost * pull;
      rows[pulling] = problem_.rows[i];
      betas[pulling] = cost * pull;
      pulling += pull != 0;
      if (curves) curved_.add(problem_.rows[i], cost * smoothing_.slope);
    }
    problem_.data.add_rows({rows.data(), pulling}, betas.data(), descent.data());
  }
  sums = result;
}

void LocalSums::set_direction(const Eigen::VectorXd& step) {
  problem_.data.multiply(problem_.rows, step.data(), changes_.data(), pool_);
  const double bias = step[problem_.columns()];
  for (double& change : changes_) change += bias;
}

Eigen::Vector2d LocalSums::derivatives(double length) {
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
    pieces[begin / kPiece] = {first, second * smoothing_.slope};
  });
  return std::accumulate(pieces.begin(), pieces.end(), Eigen::Vector2d(0, 0));
}

void LocalSums::move(double length) {
  for (std::size_t i = 0; i < errors_.size(); ++i) errors_[i] -= length * changes_[i];
}

std::vector<double> LocalSums::multipliers() const {
  std::vector<double> beta(problem_.size());
  for (std::size_t i = 0; i < beta.size(); ++i)
    beta[i] = problem_.costs[i] * respond(i, errors_[i]).pull;
  return beta;
}

Certificate LocalSums::conclude(LinearPoint& point, double tolerance, Status otherwise) {
  if (problem_.has_bias) balance(point.beta, sum_sides(point.beta));
  point.bias -= problem_.value_at_centres(point.w);
  Eigen::VectorXd combination = zero_vector(problem_.columns());
  const CertificateSums sums = sum_rows(problem_, point, combination, pool_);
  return certify(summary_, point.w, sums, combination, tolerance, otherwise);
}

}  // namespace karush
