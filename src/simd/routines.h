#pragma once

// The hot loops. `routines.cpp` is compiled once for each instruction set, so this header holds
// plain data alone: the linker could hand an inline function's AVX-512 copy to every caller.

#include <cstddef>
#include <cstdint>

#include "kernel/functions/definitions.h"

namespace karush::simd {

/// A panel holds this many rows, feature by feature: `panel[feature * width + row]`.
template <class Real>
inline constexpr std::size_t kPanelWidth = 256 / sizeof(Real);

/// The lanes of the widest vector. A running sum takes this many numbers.
template <class Real>
inline constexpr std::size_t kMaxLanes = 64 / sizeof(Real);

/// A panel of flags has `kMaxLanes` words for each feature. Row r's flag, 0 or 1, is in word
/// r % kMaxLanes, shifted by `kFlagBits` for each time that r holds `kMaxLanes`.
inline constexpr std::size_t kFlagsInWord = 4;
template <class Real>
inline constexpr std::size_t kFlagBits = 8 * sizeof(Real) / kFlagsInWord;

/// A piece of a row-major matrix, aligned to 64 bytes and a whole number of panels wide.
template <class Real>
struct Block {
  Real* values;
  std::size_t rows;
  std::size_t width;
  std::size_t stride;
};

/// A row's entries. A dense row has no `slots`.
template <class Real>
struct Entries {
  const Real* values;
  const std::uint32_t* slots;
  std::size_t size;
};

/// The arrays that a two-variable step scans, each aligned and `size` long, a whole number of
/// panels. A barrier is 0 where the variable may move that way, and infinite where it may not.
template <class Real>
struct SmoArrays {
  Real* residuals;
  const Real* rise_barrier;
  const Real* fall_barrier;
  const Real* half_diagonal;
  std::size_t size;
};

template <class Real>
struct Choice {
  std::size_t index;
  Real score;
};

/// Quantised rows are multiplied exactly in runs of this many values. Shorter runs allow finer
/// steps.
inline constexpr std::size_t kQuantisedRun = 128;

/// ‖x̃‖² and ‖x − x̃‖², for a row x and its rounded form x̃.
struct QuantisedSums {
  double squared_norm;
  double squared_error;
};

struct RowHash {
  std::uint64_t sum;
  bool is_finite;
};

/// Passes over one dense row of `size` values.
struct RowRoutines {
  double (*squared_norm)(const double* row, std::size_t size);
  /// The least step with which each multiple fits 16 bits, and the products of any two rows' runs
  /// of `kQuantisedRun` fit 32.
  double (*least_step)(const double* row, std::size_t size);
  /// Writes the nearest multiples of `step`, as 16-bit integers. They must fit.
  QuantisedSums (*quantise)(const double* row, std::size_t size, double step, void* integers);
};

/// Some lines of a kernel matrix, whose reads from memory overlap. The term of line k at t is
/// factors[k]·values[k][t] + offsets[k].
inline constexpr std::size_t kLinesTogether = 8;
template <class Stored, class Real>
struct Lines {
  const Stored* values[kLinesTogether];
  Real factors[kLinesTogether];
  Real offsets[kLinesTogether];
};

/// Adds the terms at each t below `size` to sums[t], and their squares to squares[t] unless that is
/// null.
template <class Stored, class Real>
using AddLines = void (*)(const Lines<Stored, Real>& lines, std::size_t size, double* sums,
                          double* squares);

template <class Real>
struct Routines {
  using Products = void (*)(const Entries<Real>* rows, const Real* panel, Block<Real> out);

  /// out = (row − centres) · scale, where the scale is a power of two.
  void (*shift_and_scale)(const Real* row, const double* centres, double scale, std::size_t size,
                          double* out);

  /// Sums the products of each float64 value's two halves, after adding its column's key (the hash
  /// NH of Black et al., 1999).
  RowHash (*hash)(const Real* row, const std::uint64_t* keys, std::size_t size);

  /// Makes a panel of `kPanelWidth` rows of `depth` words.
  void (*transpose)(const Real* const* rows, std::size_t depth, Real* panel);

  // Each compares `out.rows` rows x with one panel's rows z.
  Products dense_products;      ///< x·z
  Products dense_distances;     ///< −‖x − z‖²/2
  Products dense_l1_distances;  ///< −‖x − z‖₁/2
  Products sparse_products;     ///< x·z
  Products sparse_overlaps;     ///< Σ overlap(xⱼ, zⱼ)
  /// x·z exactly, where each `Real` is a word of signed 16-bit integers. Requires ‖x‖², ‖z‖² < 2³¹.
  /// Null where the instruction set would not make it faster.
  Products short_products;
  /// The same for quantised rows, whose runs' products are added in `Real`.
  Products quantised_products;
  /// What one of their multiply-adds costs, in float32 ones, over a fit and its float64 gradient.
  double short_cost;
  /// x·z exactly, for sparse rows x of ones and a panel of flags.
  Products flag_products;

  /// Turns each x·z into K(x, z). The term of a row or a column is factor·‖x‖².
  void (*apply_kernel)(Block<Real> block, KernelParameters<Real> kernel, const Real* row_terms,
                       const Real* column_terms);

  /// Adds Σ block[r][c]·weights[c] to running sum r, spread over its `kMaxLanes` numbers.
  void (*accumulate)(Block<Real> block, const Real* weights, Real* sums);
  /// sums[c] += Σ weights[r]·block[r][c], where `sums` is aligned.
  void (*add_rows)(Block<Real> block, const Real* weights, Real* sums);
  /// sums[c] = Σ weights[r]·|panel[r][c]|, or with those values squared. A value counts as at least
  /// 10⁻¹⁵, which keeps the squares clear of underflow.
  void (*sum_sizes)(const Real* panel, std::size_t rows, const Real* weights, bool squared,
                    Real* sums);
  AddLines<Real, Real> add_lines;
  AddLines<std::uint16_t, Real> add_short_lines;

  /// residuals ← residuals − step·(rising − falling). Returns the variable that may rise and has
  /// the largest residual, which is its score, or −∞ if there is none.
  Choice<Real> (*step_and_select_up)(SmoArrays<Real> arrays, Real step, const Real* rising,
                                     const Real* falling);
  /// Returns the variable that may fall and gains about the most in a step with `up`, whose
  /// kernel row is given. The score is the violation: how far any of them lies below `up`.
  Choice<Real> (*select_low)(SmoArrays<Real> arrays, Choice<Real> up, const Real* row);
};

// The loops of a supernodal LDLᵀ factorisation.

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

/// Gauss-Legendre quadrature on [0, 1]. It is accurate enough while Σ |uⱼ − vⱼ| ≤ `limit`.
struct Quadrature {
  const double* nodes;
  const double* weights;
  std::size_t size;
  double limit;
};

/// A row and a background row, against a float64 panel of support vectors
/// (`svm/scores/shapley.cpp`).
struct ShapleyPair {
  KernelParameters<double> kernel;
  const double* row;
  const double* background;
  const double* panel;
  /// Player j has the features from `starts[j]` up to `starts[j + 1]`.
  const std::uint32_t* starts;
  std::size_t players;
  /// By rising limit. The last one's is infinite.
  const Quadrature* rules;
  /// Aligned, with room for 4 panel lines and one number for each player.
  double* work;
};

struct InstructionSet {
  const char* name;
  Routines<float> float32;
  Routines<double> float64;
  RowRoutines rows;
  const LdltRoutines* ldlt;
  /// Adds each player's Shapley value in K(·, z) to a panel, with a line for each player.
  void (*add_shapley_terms)(const ShapleyPair& pair, double* shares);
};

extern const InstructionSet portable;
#ifdef __x86_64__
extern const InstructionSet avx2;
extern const InstructionSet avx512;
extern const InstructionSet avx512_vnni;
#endif

}  // namespace karush::simd
