#pragma once

#include "problem/qp_problem.h"

namespace karush {

/// An order in which to eliminate a symmetric matrix's columns. Elimination fills in the last
/// ones, and they hold most of the work, so from `split` on they are best treated as dense: none of
/// them for a banded problem, and all for a dense one.
struct Ordering {
  Eigen::PermutationMatrix<Eigen::Dynamic> permutation;
  Eigen::Index split = 0;
  /// The cost of a factorisation, in solves.
  double relative_cost = 1;

  /// From one upper triangle to another, with sorted columns.
  [[nodiscard]] Sparse apply(const Sparse& upper) const;
};

/// Approximate minimum degree, with the full columns moved to the end. Throws `InputError` if the
/// factor would be too large.
Ordering choose_ordering(const Sparse& upper);

}  // namespace karush
