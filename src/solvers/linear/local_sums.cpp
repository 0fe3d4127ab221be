#include "solvers/linear/local_sums.h"

#include <algorithm>
#include <utility>

#include "certify/linear_certificate.h"
#include "data/row_products.h"
#include "data/row_reader.h"

namespace karush {
namespace {

constexpr std::size_t kPiece = 4096;

}  // namespace

void LocalCurvedRows::clear() {
  rows_.clear();
  curvatures_.clear();
  narrow_.reset();
  copy_ = {};
}

double LocalCurvedRows::add_rows(Eigen::VectorXd& sum) {
  data().add_rows(rows_, curvatures_.data(), sum.data());
  return std::accumulate(curvatures_.begin(), curvatures_.end(), 0.0);
}

Eigen::MatrixXd LocalCurvedRows::outer_products() {
  return sum_outer_products(data(), rows_, curvatures_, pool_);
}

Eigen::VectorXd LocalCurvedRows::squares() {
  Eigen::VectorXd squares = zero_vector(data().matrix().columns());
  data().add_squares(rows_, curvatures_.data(), squares.data());
  return squares;
}

Eigen::VectorXd LocalCurvedRows::multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) {
  Eigen::VectorXd product = zero_vector(v.size());
  const double total = add_products(v, mean.dot(v), product);
  product += v - total * mean;
  return product;
}

std::vector<Index> LocalCurvedRows::narrow() {
  std::vector<Index> used = prepare_to_narrow();
  narrow_to(used);
  return used;
}

double LocalCurvedRows::add_products(const Eigen::VectorXd& v, double offset,
                                     Eigen::VectorXd& sum) {
  if (rows_.empty()) return 0;
  factors_.resize(size());
  data().multiply(rows_, v.data(), factors_.data(), pool_);
  auto factors = Eigen::ArrayXd::Map(factors_.data(), std::ssize(factors_));
  factors = (factors - offset) * Eigen::ArrayXd::Map(curvatures_.data(), factors.size());
  data().add_rows(rows_, factors_.data(), sum.data());
  return factors.sum();
}

std::vector<Index> LocalCurvedRows::prepare_to_narrow() {
  copy_ = copy_rows(data_.matrix(), rows_);
  return used_columns(copy_.view());
}

void LocalCurvedRows::narrow_to(std::span<const Index> columns) {
  copy_ = narrowed(std::move(copy_), columns);
  narrow_.emplace(copy_.view(), pool_);
  rows_ = all_indices(size());
}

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
  const double shifted = centres_[i] * smoothing_.proximal_weight + error;
  const double free =
      smoothing_.slope * (shifted - std::clamp(shifted, -problem_.epsilon, problem_.epsilon));
  const double u = std::min(std::max(free, problem_.lowest_u(i)), problem_.highest_u(i));
  return {.u = u,
          .curves = static_cast<bool>((u == free) & (std::abs(shifted) >= problem_.epsilon))};
}

void LocalSums::start(const LinearPoint& point) {
  errors_ = problem_.errors_at(point, pool_);
  centres_.assign(problem_.size(), 0);
  changes_.assign(problem_.size(), 0);
  for (std::size_t i = 0; i < point.beta.size(); ++i)
    centres_[i] = point.beta[i] / problem_.costs[i];
}

void LocalSums::recentre() {
  for (std::size_t i = 0; i < centres_.size(); ++i) centres_[i] = respond(i, errors_[i]).u;
}

void LocalSums::evaluate(LossSums& sums, Eigen::VectorXd& descent) {
  const Eigen::Index d = problem_.columns();
  LossSums result = sums;  // A copy can stay in registers.
  const double largest_loss = problem_.largest_counted_loss();
  curved_.clear();
  std::vector<Index> rows(kPiece);
  std::vector<double> betas(kPiece);
  for (std::size_t begin = 0; begin < problem_.size(); begin += kPiece) {
    std::size_t non_zero = 0;
    for (std::size_t i = begin; i < std::min(begin + kPiece, problem_.size()); ++i) {
      const auto [u, curves] = respond(i, errors_[i]);
      const double cost = problem_.costs[i];
      const double loss = problem_.loss(i, errors_[i]);
      result.primal += cost * std::min(loss, largest_loss);
      result.outer_gap += cost * (loss + problem_.conjugate(u) - u * errors_[i]);
      result.largest_u = std::max(result.largest_u, std::abs(u));
      descent[d] += cost * u;
      rows[non_zero] = problem_.rows[i];
      betas[non_zero] = cost * u;
      non_zero += u != 0;
      if (curves) curved_.add(problem_.rows[i], cost * smoothing_.slope);
    }
    problem_.data.add_rows({rows.data(), non_zero}, betas.data(), descent.data());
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
      const auto [u, curves] = respond(i, errors_[i] - length * changes_[i]);
      const double rate = problem_.costs[i] * changes_[i];
      first -= rate * u;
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
    beta[i] = problem_.costs[i] * respond(i, errors_[i]).u;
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
