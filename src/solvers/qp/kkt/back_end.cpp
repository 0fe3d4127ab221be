#include "solvers/qp/kkt/back_end.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace karush {
namespace {

/// The upper triangle, with every diagonal entry stored.
Sparse assemble_upper(const Sparse& P, const SparseRows& C) {
  const Eigen::Index n = P.cols();
  Sparse matrix(n + C.rows(), n + C.rows());
  matrix.reserve(P.nonZeros() / 2 + C.nonZeros() + matrix.cols());
  for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
    matrix.startVec(j);
    if (j < n) {
      for (Sparse::InnerIterator entry(P, j); entry && entry.row() < j; ++entry) {
        matrix.insertBack(entry.row(), j) = entry.value();
      }
    } else {
      for (SparseRows::InnerIterator entry(C, j - n); entry; ++entry) {
        matrix.insertBack(entry.col(), j) = entry.value();
      }
    }
    matrix.insertBack(j, j) = j < n ? P.coeff(j, j) : 0;
  }
  matrix.finalize();
  return matrix;
}

Sparse permute_to_lower(const Sparse& upper, const Permutation& permutation) {
  Sparse lower(upper.rows(), upper.cols());
  lower.selfadjointView<Eigen::Lower>() =
      upper.selfadjointView<Eigen::Upper>().twistedBy(permutation);
  return lower;
}

/// A supernode's rows are those of its own entries and those of its children in the elimination
/// tree, where a supernode's parent is the one that has its first row below the diagonal block.
SupernodalPattern find_pattern(const Sparse& lower, const std::vector<int>& columns) {
  const int count = static_cast<int>(columns.size()) - 1;
  std::vector<int> owner(lower.cols());
  for (int s = 0; s < count; ++s) std::fill_n(&owner[columns[s]], columns[s + 1] - columns[s], s);
  std::vector<int> first_child(count, -1);
  std::vector<int> next_sibling(count, -1);
  std::vector<int> seen_by(lower.cols(), -1);
  SupernodalPattern pattern{.columns = columns, .starts = {0}, .rows = {}};
  std::vector<int>& rows = pattern.rows;
  for (int s = 0; s < count; ++s) {
    const auto add = [&](int row) {
      if (row >= columns[s + 1] && std::exchange(seen_by[row], s) != s) rows.push_back(row);
    };
    for (int j = columns[s]; j < columns[s + 1]; ++j) rows.push_back(j);
    const auto below = std::ssize(rows);
    for (int child = first_child[s]; child >= 0; child = next_sibling[child]) {
      for (std::size_t k = pattern.starts[child]; k < pattern.starts[child + 1]; ++k) add(rows[k]);
    }
    const int* starts = lower.outerIndexPtr();
    std::for_each(lower.innerIndexPtr() + starts[columns[s]],
                  lower.innerIndexPtr() + starts[columns[s + 1]], add);
    std::sort(rows.begin() + below, rows.end());
    pattern.starts.push_back(rows.size());
    if (below < std::ssize(rows))
      next_sibling[s] = std::exchange(first_child[owner[rows[below]]], s);
  }
  return pattern;
}

}  // namespace

std::unique_ptr<KktBackEnd> make_back_end(const Sparse& P, const SparseRows& C) {
  const auto n = static_cast<double>(P.cols());
  const auto m = static_cast<double>(C.rows());
  const auto entries = static_cast<double>(P.nonZeros() + C.nonZeros());
  if (4 * entries >= n * (n + m)) return std::make_unique<DenseBackEnd>(P, C);
  return std::make_unique<SupernodalBackEnd>(P, C);
}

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

SupernodalBackEnd::SupernodalBackEnd(const Sparse& P, const SparseRows& C) {
  const Sparse upper = assemble_upper(P, C);
  Ordering ordering = choose_ordering(upper, P.cols());
  permutation_ = std::move(ordering.permutation);
  lower_ = permute_to_lower(upper, permutation_);
  factor_.set_pattern(find_pattern(lower_, ordering.supernodes));
}

bool SupernodalBackEnd::set_values(const Sparse& P, const SparseRows& C) {
  if (P.cols() + C.rows() != lower_.cols()) return false;
  Sparse lower = permute_to_lower(assemble_upper(P, C), permutation_);
  const bool same = std::equal(lower.outerIndexPtr(), lower.outerIndexPtr() + lower.cols() + 1,
                               lower_.outerIndexPtr()) &&
                    std::equal(lower.innerIndexPtr(), lower.innerIndexPtr() + lower.nonZeros(),
                               lower_.innerIndexPtr());
  if (same) lower_.swap(lower);
  return same;
}

bool SupernodalBackEnd::factorise(const Vector& diagonal, ThreadPool& pool) {
  permuted_ = permutation_ * diagonal;
  const auto assemble = [&](const simd::Supernode& node, const int* position) {
    double* column = node.values;
    for (int k = 0; k < node.width; ++k, column += node.height) {
      for (Sparse::InnerIterator entry(lower_, node.rows[k]); entry; ++entry) {
        column[position[entry.row()]] = entry.value();
      }
      column[k] += permuted_[node.rows[k]];
    }
  };
  return factor_.factorise(assemble, pool);
}

void SupernodalBackEnd::solve(Vector& values) {
  const auto& index = permutation_.indices();
  for (Eigen::Index j = 0; j < values.size(); ++j) permuted_[index[j]] = values[j];
  factor_.solve(permuted_);
  for (Eigen::Index j = 0; j < values.size(); ++j) values[j] = permuted_[index[j]];
}

}  // namespace karush
