#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "problem/qp_problem.h"
#include "simd/routines.h"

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

/// The pattern of a factor L, by supernodes.
struct SupernodalPattern {
  /// Supernode s has the columns `columns[s]` up to `columns[s + 1]`,
  std::vector<int> columns{0};
  /// and the rows `rows[starts[s]]` up to `rows[starts[s + 1]]`, which rise from its first column.
  std::vector<std::size_t> starts{0};
  std::vector<int> rows;
};

/// A left-looking supernodal LDLᵀ factorisation (Ng and Peyton, 1993), without pivoting. A dense
/// matrix is the case in which each supernode has all later rows.
class SupernodalLdlt {
 public:
  /// Adds the matrix's own entries to a supernode of zeros. Row i is its row `position[i]`.
  using Assemble = std::function<void(const simd::Supernode& node, const int* position)>;

  SupernodalLdlt() = default;
  SupernodalLdlt(const SupernodalLdlt&) = delete;
  SupernodalLdlt& operator=(const SupernodalLdlt&) = delete;

  /// Reuses the memory of the last pattern.
  void set_pattern(const SupernodalPattern& pattern);

  /// An infinite diagonal entry removes its row and column. False for a pivot that is 0 or NaN, or
  /// if the call was stopped.
  [[nodiscard]] bool factorise(const Assemble& assemble, ThreadPool& pool);

  void solve(Vector& values);

  [[nodiscard]] bool has_negative_pivot() const;

  /// The cost of a factorisation, in solves.
  [[nodiscard]] double factorisation_cost() const { return factorisation_cost_; }

 private:
  void find_descendants();

  std::vector<int> rows_;
  Buffer<double> values_;
  Buffer<double> pivots_;
  std::vector<simd::Supernode> nodes_;
  /// Those of supernode s begin at `descendant_starts_[s]`.
  std::vector<simd::Descendant> descendants_;
  std::vector<std::size_t> descendant_starts_;
  std::vector<int> position_;
  Buffer<double> work_;
  double factorisation_cost_ = 1;
};

/// Subtracts each descendant's LDLᵀ from the target, on several threads if it is large.
void update_supernode(const simd::Supernode& target, std::span<const simd::Descendant> descendants,
                      const int* position, ThreadPool& pool);

}  // namespace karush
