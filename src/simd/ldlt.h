#pragma once

// The loops of a supernodal LDLᵀ factorisation. Plain data alone, as in `routines.h`.

#include <cstddef>

namespace karush::simd {

/// The most columns in a supernode.
inline constexpr int kMaxSupernodeWidth = 96;

/// Adjacent columns of L that have the same rows, as a column-major block. The rows rise, and begin
/// with the numbers of the supernode's own columns. Values above the diagonal mean nothing.
struct Supernode {
  double* values;
  const int* rows;
  /// The entries of D for its columns. An infinite one removes its row and column from the system.
  double* pivots;
  int width;
  int height;
};

/// A finished supernode, whose rows number `begin` up to `end` are columns of a later one.
struct Descendant {
  const Supernode* node;
  int begin;
  int end;
};

struct LdltRoutines {
  /// Subtracts each descendant's LDLᵀ from the target, in the matrix's rows `top` up to `bottom`.
  /// `position[i]` is where row i is among the target's rows.
  void (*update)(const Supernode& target, const Descendant* descendants, std::size_t count,
                 const int* position, int top, int bottom);
  /// Turns an updated supernode into L and D, without pivoting.
  void (*factorise)(const Supernode& node, const int* position);
  /// x ← (LDLᵀ)⁻¹x. `work` has room for the tallest supernode's rows.
  void (*solve)(const Supernode* nodes, std::size_t count, double* x, double* work);
};

}  // namespace karush::simd
