#pragma once

#include "simd/routines.h"
#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE::ldlt {

using Doubles = Vector<double>;
using Unaligned [[gnu::vector_size(kVectorBytes), gnu::may_alias, gnu::aligned(8)]] = double;

inline constexpr int kLength = kLanes<double>;
/// Three quarters of the registers hold a tile's sums.
inline constexpr int kTileColumns = 6;
inline constexpr int kTileVectors = kRegisters / 8;
/// This many rows of a supernode stay in the second-level cache.
inline constexpr int kRowsAtOnce = 192;

KARUSH_INLINE Doubles load(const double* address) {
  return *reinterpret_cast<const Unaligned*>(address);
}

KARUSH_INLINE void store(double* address, Doubles values) {
  *reinterpret_cast<Unaligned*>(address) = values;
}

KARUSH_INLINE double* column_of(const Supernode& node, int j) {
  return node.values + static_cast<std::size_t>(j) * node.height;
}

/// A removed column is zero, and ∞·0 would be NaN.
KARUSH_INLINE double weight_of(double pivot) { return __builtin_isinf(pivot) != 0 ? 0 : pivot; }

/// y ← y − factor·x
KARUSH_INLINE void subtract(double* y, double factor, const double* x, int size) {
  int i = 0;
  for (; i + kLength <= size; i += kLength) store(y + i, load(y + i) - factor * load(x + i));
  KARUSH_UNROLL
  for (int k = 0; k < kLength - 1; ++k) {
    if (i + k >= size) break;
    y[i + k] -= factor * x[i + k];
  }
}

KARUSH_INLINE double dot(const double* x, const double* y, int size) {
  double sum = 0;
  int i = 0;
  if (size >= kLength) {
    Doubles sums{};
    for (; i + kLength <= size; i += kLength) sums += load(x + i) * load(y + i);
    for (int half = kLength / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    sum = sums[0];
  }
  KARUSH_UNROLL
  for (int k = 0; k < kLength - 1; ++k) {
    if (i + k >= size) break;
    sum += x[i + k] * y[i + k];
  }
  return sum;
}

/// A few of the target's columns, and the rows of LD that they take from a descendant.
struct Tile {
  double* columns[kTileColumns];
  double weights[kMaxSupernodeWidth][kTileColumns];
  int width;
};

/// Subtracts lane k from `column[offsets[k]]`, for k ≥ `skipped`.
KARUSH_INLINE void scatter(double* column, const int* offsets, Doubles values, int skipped) {
  if (skipped == 0 && offsets[kLength - 1] - offsets[0] == kLength - 1) {
    return store(column + offsets[0], load(column + offsets[0]) - values);
  }
  double lanes[kLength];
  store(lanes, values);
  for (int k = skipped; k < kLength; ++k) column[offsets[k]] -= lanes[k];
}

/// Updates a tile in the source's rows from `first`, but for the first `skipped` of them.
template <int kVectors>
KARUSH_INLINE void update_tile(const Tile& tile, const Supernode& source, int first,
                               const int* offsets, int skipped) {
  Doubles sums[kTileColumns][kVectors] = {};
  const double* values = source.values + first;
  for (int k = 0; k < source.width; ++k, values += source.height) {
    Doubles l[kVectors];
    KARUSH_UNROLL
    for (int v = 0; v < kVectors; ++v) l[v] = load(values + v * kLength);
    KARUSH_UNROLL
    for (int c = 0; c < kTileColumns; ++c) {
      const Doubles weight = splat(tile.weights[k][c]);
      KARUSH_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[c][v] += weight * l[v];
    }
  }
  KARUSH_UNROLL
  for (int c = 0; c < kTileColumns; ++c) {
    if (c >= tile.width) break;
    KARUSH_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      scatter(tile.columns[c], offsets + v * kLength, sums[c][v], skipped);
    }
  }
}

/// The update from the source's rows `first` up to `last`: at least a vector of them, and at most
/// `kRowsAtOnce` and a vector.
inline void update_by_tiles(const Supernode& target, Descendant from, const int* position,
                            int first, int last) {
  const Supernode source = *from.node;
  int offsets[kRowsAtOnce + kLength];
  for (int i = first; i < last; ++i) offsets[i - first] = position[source.rows[i]];
  Tile tile;
  for (int j = from.begin; j < min(from.end, last); j += kTileColumns) {
    tile.width = min(kTileColumns, from.end - j);
    for (int c = 0; c < tile.width; ++c) {
      tile.columns[c] = column_of(target, source.rows[j + c] - target.rows[0]);
    }
    for (int k = 0; k < source.width; ++k) {
      const double pivot = weight_of(source.pivots[k]);
      const double* values = column_of(source, k) + j;
      KARUSH_UNROLL
      for (int c = 0; c < kTileColumns; ++c) {
        tile.weights[k][c] = c < tile.width ? pivot * values[c] : 0;
      }
    }
    int i = max(j, first);
    for (; i + kTileVectors * kLength <= last; i += kTileVectors * kLength) {
      update_tile<kTileVectors>(tile, source, i, offsets + (i - first), 0);
    }
    for (; i < last; i += kLength) {
      const int start = min(i, last - kLength);
      update_tile<1>(tile, source, start, offsets + (start - first), i - start);
    }
  }
}

/// The same for any number of rows, one entry at a time.
KARUSH_INLINE void update_by_entries(const Supernode& target, Descendant from, const int* position,
                                     int first, int last) {
  const Supernode& source = *from.node;
  for (int k = 0; k < source.width; ++k) {
    const double* values = column_of(source, k);
    const double pivot = weight_of(source.pivots[k]);
    if (pivot == 0) continue;
    for (int j = from.begin; j < from.end; ++j) {
      double* column = column_of(target, source.rows[j] - target.rows[0]);
      const double weight = pivot * values[j];
      for (int i = max(j, first); i < last; ++i) {
        column[position[source.rows[i]]] -= weight * values[i];
      }
    }
  }
}

KARUSH_INLINE void update_rows(const Supernode& target, Descendant from, const int* position,
                               int first, int last) {
  if (last - first < kLength || from.node->width * (from.end - from.begin) < 4 ||
      from.node->width == 1) {
    return update_by_entries(target, from, position, first, last);
  }
  for (; last - first > kRowsAtOnce + kLength; first += kRowsAtOnce) {
    update_by_tiles(target, from, position, first, first + kRowsAtOnce);
  }
  update_by_tiles(target, from, position, first, last);
}

/// The first index from `low` up to `high` whose row is `row` or later.
KARUSH_INLINE int lower_bound(const int* rows, int low, int high, int row) {
  if (rows[low] >= row) return low;
  if (rows[high - 1] < row) return high;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    rows[middle] < row ? low = middle + 1 : high = middle;
  }
  return low;
}

inline void update(const Supernode& target, const Descendant* descendants, std::size_t count,
                   const int* position, int top, int bottom) {
  for (std::size_t d = 0; d < count; ++d) {
    const Descendant from = descendants[d];
    const int* rows = from.node->rows;
    update_rows(target, from, position, lower_bound(rows, from.begin, from.node->height, top),
                lower_bound(rows, from.begin, from.node->height, bottom));
  }
}

inline void factorise(const Supernode& node, const int* position) {
  for (int j = 0; j < node.width; ++j) {
    const int block = j - j % kTileColumns;
    if (j == block && j > 0) {
      const Supernode finished{node.values, node.rows, node.pivots, j, node.height};
      update_rows(node, {&finished, j, min(j + kTileColumns, node.width)}, position, j,
                  node.height);
    }
    double* column = column_of(node, j);
    if (__builtin_isinf(column[j]) == 0) {
      for (int k = block; k < j; ++k) {
        const double* earlier = column_of(node, k) + j;
        subtract(column + j, weight_of(node.pivots[k]) * earlier[0], earlier, node.height - j);
      }
    }
    node.pivots[j] = column[j];
    const double inverse = 1 / column[j];
    for (int i = j + 1; i < node.height; ++i) column[i] *= inverse;
  }
}

/// Whether gathering the rows, so as to work on whole vectors, repays itself.
KARUSH_INLINE bool is_worth_gathering(const Supernode& node) {
  return node.width > 2 && node.height > 12;
}

KARUSH_INLINE void solve_forward(const Supernode& node, double* x, double* work) {
  const int* rows = node.rows;
  if (is_worth_gathering(node)) {
    for (int i = 0; i < node.height; ++i) work[i] = x[rows[i]];
    for (int j = 0; j < node.width; ++j) {
      if (work[j] == 0) continue;
      subtract(work + j + 1, work[j], column_of(node, j) + j + 1, node.height - j - 1);
      work[j] /= node.pivots[j];
    }
    for (int i = 0; i < node.height; ++i) x[rows[i]] = work[i];
    return;
  }
  for (int j = 0; j < node.width; ++j) {
    const double* column = column_of(node, j);
    const double value = x[rows[j]];
    if (value == 0) continue;
    for (int i = j + 1; i < node.height; ++i) x[rows[i]] -= value * column[i];
    x[rows[j]] = value / node.pivots[j];
  }
}

KARUSH_INLINE void solve_backward(const Supernode& node, double* x, double* work) {
  const int* rows = node.rows;
  if (is_worth_gathering(node)) {
    for (int i = 0; i < node.height; ++i) work[i] = x[rows[i]];
    for (int j = node.width - 1; j >= 0; --j) {
      work[j] -= dot(work + j + 1, column_of(node, j) + j + 1, node.height - j - 1);
      x[rows[j]] = work[j];
    }
    return;
  }
  for (int j = node.width - 1; j >= 0; --j) {
    if (__builtin_isinf(node.pivots[j]) != 0) continue;
    const double* column = column_of(node, j);
    double value = x[rows[j]];
    // The nearest row was solved last, so it is read last.
    for (int i = node.height - 1; i > j; --i) value -= column[i] * x[rows[i]];
    x[rows[j]] = value;
  }
}

inline void solve(const Supernode* nodes, std::size_t count, double* x, double* work) {
  for (std::size_t s = 0; s < count; ++s) solve_forward(nodes[s], x, work);
  for (std::size_t s = count; s > 0; --s) solve_backward(nodes[s - 1], x, work);
}

inline constexpr LdltRoutines kRoutines{.update = update, .factorise = factorise, .solve = solve};

}  // namespace karush::simd::KARUSH_NAMESPACE::ldlt
