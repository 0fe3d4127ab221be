#pragma once

#include <Eigen/SparseCholesky>

#include "base/thread_pool.h"
#include "problem/qp_problem.h"

namespace karush {

/// LDLᵀ of a matrix in its given order: sparse in the columns before `split`, and dense from there.
class SplitLdlt {
 public:
  /// Every matrix given later must be an upper triangle with this one's pattern.
  SplitLdlt(const Sparse& upper, Eigen::Index split, ThreadPool& pool);

  /// False for a pivot that is zero or not finite, or if the call was stopped.
  [[nodiscard]] bool factorise(const Sparse& upper);

  [[nodiscard]] Vector solve(Vector values) const;

 private:
  ThreadPool& pool_;
  Eigen::Index split_;
  Eigen::SimplicialLDLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>> head_;
  /// L's dense rows in its sparse columns.
  Sparse border_;
  Eigen::MatrixXd tail_;
};

}  // namespace karush
