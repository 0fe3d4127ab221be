#include "solvers/linear/local_curved_rows.h"

#include <utility>

#include "data/used_columns.h"
#include "solvers/linear/outer_products.h"

namespace karush {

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

}  // namespace karush
