#include "solvers/qp/kkt/supernodal_back_end.h"

#include <algorithm>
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
