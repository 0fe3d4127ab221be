#pragma once

#include <vector>

#include "problem/qp_problem.h"

namespace karush {

using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic>;

/// An order in which to eliminate a symmetric matrix's columns.
struct Ordering {
  /// From each column to its index in that order.
  Permutation permutation;
  /// The index at which each supernode begins, and then the number of columns.
  std::vector<int> supernodes;
};

/// Approximate minimum degree, with columns that have nearly the same rows in L brought together.
/// Requires the upper triangle of a KKT matrix, with its whole diagonal. Throws `InputError` if L
/// would be too large.
Ordering choose_ordering(const Sparse& upper, Eigen::Index variables);

}  // namespace karush
