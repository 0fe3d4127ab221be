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
  Eigen::VectorXd squares = Eigen::VectorXd::Zero(data().matrix().columns());
  RowReader reader(data().matrix());
  for (std::size_t k = 0; k < size(); ++k) {
    const SparseRow row = reader.read(rows_[k]);
    for (std::size_t e = 0; e < row.size(); ++e) {
      squares[row.columns[e]] += curvatures_[k] * row.values[e] * row.values[e];
    }
  }
  return squares;
}

Eigen::VectorXd LocalCurvedRows::multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) {
  const Eigen::VectorXd values = factors(v, mean.dot(v));
  Eigen::VectorXd product = v - values.sum() * mean;
  add_multiples(values, product);
  return product;
}

std::vector<Index> LocalCurvedRows::narrow() {
  std::vector<Index> used = prepare_to_narrow();
  narrow_to(used);
  return used;
}

Eigen::VectorXd LocalCurvedRows::factors(const Eigen::VectorXd& v, double offset) const {
  Eigen::VectorXd values(size());
  if (rows_.empty()) return values;
  data().multiply(rows_, v.data(), values.data(), pool_);
  values = (values.array() - offset) * Eigen::ArrayXd::Map(curvatures_.data(), values.size());
  return values;
}

void LocalCurvedRows::add_multiples(const Eigen::VectorXd& factors, Eigen::VectorXd& sum) const {
  data().add_rows(rows_, factors.data(), sum.data());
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
