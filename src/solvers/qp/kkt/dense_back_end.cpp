#include "solvers/qp/kkt/dense_back_end.h"

#include <algorithm>
#include <cmath>

namespace karush {

bool DenseBackEnd::set_values(const Sparse& P, const SparseRows& C) {
  if (P.cols() != curvature_.cols() || C.rows() != normals_.cols()) return false;
  curvature_ = P;
  normals_ = C.transpose();
  return true;
}

void DenseBackEnd::partition(const Vector& diagonal) {
  const auto n = static_cast<int>(curvature_.cols());
  kept_.clear();
  eliminated_.clear();
  for (int j = 0; j < n; ++j) {
    if (!std::isinf(diagonal[j])) kept_.push_back(j);
  }
  variables_ = static_cast<int>(kept_.size());
  // More than about n rows depend on each other, and keeping them would cost their number cubed.
  constexpr double kLeastPivot = 1e-3;
  const bool keep = (diagonal.tail(normals_.cols()).array().abs() < kLeastPivot).count() <= 3 * n;
  for (int i = n; i < diagonal.size(); ++i) {
    if (std::isinf(diagonal[i])) continue;
    (keep && std::abs(diagonal[i]) < kLeastPivot ? kept_ : eliminated_).push_back(i);
  }
  inverse_pivots_.resize(std::ssize(eliminated_));
  eliminated_normals_.resize(variables_, std::ssize(eliminated_));
  for (int k = 0; k < std::ssize(eliminated_); ++k) {
    inverse_pivots_[k] = 1 / diagonal[eliminated_[k]];
    const double* normal = &normals_(0, eliminated_[k] - n);
    for (int j = 0; j < variables_; ++j) eliminated_normals_(j, k) = normal[kept_[j]];
  }
}

void DenseBackEnd::copy_entries(const simd::Supernode& node, const Vector& diagonal) const {
  const int first = node.rows[0];
  const Eigen::Index n = curvature_.cols();
  auto block = Eigen::MatrixXd::Map(node.values, node.height, node.width);
  for (int j = first; j < first + node.width; ++j) {
    double* column = &block(0, j - first);
    if (j < variables_) {
      for (int i = j; i < variables_; ++i) column[i - first] = curvature_(kept_[i], kept_[j]);
      for (int i = variables_; i < first + node.height; ++i) {
        column[i - first] = normals_(kept_[j], kept_[i] - n);
      }
    }
    column[j - first] += diagonal[kept_[j]];
  }
}

/// Each block of eliminated rows acts as a supernode that came before all the variables.
void DenseBackEnd::add_eliminated_rows(const simd::Supernode& node, const int* position,
                                       ThreadPool& pool) {
  const int first = node.rows[0];
  const auto count = static_cast<int>(eliminated_.size());
  for (int k = 0; k < count && first < variables_; k += simd::kMaxSupernodeWidth) {
    const simd::Supernode rows{.values = &eliminated_normals_(0, k),
                               .rows = pattern_.rows.data(),
                               .pivots = &inverse_pivots_[k],
                               .width = std::min(simd::kMaxSupernodeWidth, count - k),
                               .height = variables_};
    const simd::Descendant descendant{
        .node = &rows, .begin = first, .end = std::min(first + node.width, variables_)};
    update_supernode(node, {&descendant, 1}, position, pool);
  }
}

bool DenseBackEnd::factorise(const Vector& diagonal, ThreadPool& pool) {
  partition(diagonal);
  const auto size = static_cast<int>(kept_.size());
  if (size != pattern_.columns.back()) {
    pattern_.columns.resize(1);
    pattern_.starts.resize(1);
    pattern_.rows.clear();
    for (int first = 0; first < size; first += simd::kMaxSupernodeWidth) {
      for (int i = first; i < size; ++i) pattern_.rows.push_back(i);
      pattern_.columns.push_back(std::min(first + simd::kMaxSupernodeWidth, size));
      pattern_.starts.push_back(pattern_.rows.size());
    }
    factor_.set_pattern(pattern_);
  }
  const auto assemble = [&](const simd::Supernode& node, const int* position) {
    copy_entries(node, diagonal);
    add_eliminated_rows(node, position, pool);
  };
  return factor_.factorise(std::cref(assemble), pool);
}

void DenseBackEnd::solve(Vector& values) {
  kept_values_.resize(std::ssize(kept_));
  for (int k = 0; k < kept_values_.size(); ++k) kept_values_[k] = values[kept_[k]];
  auto x = kept_values_.head(variables_);
  Vector v(inverse_pivots_.size());
  for (int k = 0; k < v.size(); ++k) v[k] = values[eliminated_[k]] * inverse_pivots_[k];
  x.noalias() -= eliminated_normals_ * v;
  factor_.solve(kept_values_);
  values.setZero();
  for (int k = 0; k < kept_values_.size(); ++k) values[kept_[k]] = kept_values_[k];
  for (int k = 0; k < v.size(); ++k) {
    values[eliminated_[k]] = v[k] - inverse_pivots_[k] * eliminated_normals_.col(k).dot(x);
  }
}

}  // namespace karush
