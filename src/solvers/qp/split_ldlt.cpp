#include "solvers/qp/split_ldlt.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "solvers/qp/dense_ldlt.h"

namespace karush {
namespace {

/// L⁻¹B for a unit lower-triangular L. A column's pattern is again a union of paths up the tree, in
/// which the parent of j is the first row of L's column j, so the work follows the result.
Sparse solve_lower(const Sparse& lower, const Sparse& right) {
  Sparse result(right.rows(), right.cols());
  result.reserve(right.nonZeros());
  Vector values = Vector::Zero(right.rows());
  std::vector<Eigen::Index> reached_by(right.rows(), -1);
  std::vector<Eigen::Index> pattern;
  for (Eigen::Index k = 0; k < right.cols(); ++k) {
    pattern.clear();
    for (Sparse::InnerIterator entry(right, k); entry; ++entry) {
      values[entry.row()] = entry.value();
      for (Eigen::Index j = entry.row(); reached_by[j] != k;) {
        reached_by[j] = k;
        pattern.push_back(j);
        if (const Sparse::InnerIterator parent(lower, j); parent) j = parent.row();
      }
    }
    std::ranges::sort(pattern);
    result.startVec(k);
    for (const Eigen::Index j : pattern) {
      const double value = result.insertBack(j, k) = std::exchange(values[j], 0);
      for (Sparse::InnerIterator below(lower, j); below; ++below) {
        values[below.row()] -= below.value() * value;
      }
    }
  }
  result.finalize();
  return result;
}

}  // namespace

SplitLdlt::SplitLdlt(const Sparse& upper, Eigen::Index split, ThreadPool& pool)
    : pool_(pool), split_(split) {
  if (split_ > 0) head_.analyzePattern(upper.topLeftCorner(split_, split_));
}

bool SplitLdlt::factorise(const Sparse& upper) {
  const Eigen::Index dense = upper.cols() - split_;
  if (split_ > 0) {
    dense == 0 ? head_.factorize(upper) : head_.factorize(upper.topLeftCorner(split_, split_));
    if (head_.info() != Eigen::Success || !head_.vectorD().allFinite()) return false;
  }
  if (dense == 0) return true;

  // The Schur complement: K₂₂ − L₂₁ D L₂₁ᵀ, where D L₂₁ᵀ = L₁₁⁻¹ K₁₂.
  tail_ = upper.bottomRightCorner(dense, dense).transpose();
  if (split_ > 0) {
    const Vector pivots = head_.vectorD();
    const Sparse solved =
        solve_lower(head_.matrixL().nestedExpression(), upper.topRightCorner(split_, dense));
    border_ = solved.transpose() * pivots.cwiseInverse().asDiagonal();
    pool_.run(dense, [&](Eigen::Index j) {
      double* column = &tail_(0, j);
      for (Sparse::InnerIterator entry(solved, j); entry; ++entry) {
        const double weight = entry.value();
        for (Sparse::ReverseInnerIterator below(border_, entry.row()); below && below.row() >= j;
             --below) {
          column[below.row()] -= weight * below.value();
        }
      }
    });
  }
  factorise_ldlt(tail_, pool_);
  return !pool_.monitor().stopped() && tail_.diagonal().cwiseInverse().allFinite() &&
         tail_.diagonal().allFinite();
}

Vector SplitLdlt::solve(Vector values) const {
  auto head = values.head(split_);
  auto tail = values.tail(values.size() - split_);
  const bool both = split_ > 0 && tail.size() > 0;
  if (split_ > 0) head_.matrixL().solveInPlace(head);
  if (both) tail -= border_ * head;
  if (tail.size() > 0) solve_ldlt(tail_, tail);
  if (split_ > 0) head.array() /= head_.vectorD().array();
  if (both) head -= border_.transpose() * tail;
  if (split_ > 0) head_.matrixU().solveInPlace(head);
  return values;
}

}  // namespace karush
