#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/numbers.h"

namespace karush {

/// Numbers columns 0, 1, 2, … in the order they are added. Its memory follows the columns it
/// holds, however large their indices are.
class ColumnTable {
 public:
  /// Requires that at most `capacity` distinct columns are added.
  explicit ColumnTable(std::size_t capacity = 0)
      : cells_(std::bit_ceil(std::max<std::size_t>(2 * capacity, 16))),
        shift_(64 - std::countr_zero(cells_.size())) {}

  /// Holds these columns, and has room for no others.
  explicit ColumnTable(std::span<const Index> columns) : ColumnTable(columns.size()) {
    for (const Index column : columns) add(column);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// The column's number, or `kNoIndex`.
  [[nodiscard]] Index find(Index column) const { return cells_[place_of(column)].number; }

  /// The column's number, which is new if the column is.
  Index add(Index column) {
    Cell& cell = cells_[place_of(column)];
    if (cell.number == kNoIndex) cell = {.column = column, .number = size_++};
    return cell.number;
  }

 private:
  struct Cell {
    Index column = kNoIndex;
    Index number = kNoIndex;
  };

  /// Fibonacci hashing spreads consecutive columns with hardly a collision.
  [[nodiscard]] std::size_t place_of(Index column) const {
    std::size_t place = (column * std::uint64_t{0x9E3779B97F4A7C15}) >> shift_;
    while (cells_[place].column != column && cells_[place].column != kNoIndex) {
      place = (place + 1) & (cells_.size() - 1);
    }
    return place;
  }

  std::vector<Cell> cells_;
  int shift_;
  Index size_ = 0;
};

}  // namespace karush
