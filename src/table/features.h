#pragma once

// Where each of a table's columns stands among the features.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/table.h"

namespace karush {

/// Each column's first feature, and then the number of features.
std::vector<std::size_t> feature_starts(const TableLayout& layout);

/// The name of each feature: a numeric column's own, or "column=category".
std::vector<std::string> feature_names(const TableLayout& layout);

/// Appends the features of one cell to the row being built. `value` is the cell's number, or the
/// index of its category. `start` is the column's first feature.
inline void append_features(SparseMatrix& rows, const TableColumn& column, std::size_t start,
                            double value) {
  const bool numeric = column.categories.empty();
  const double entry = numeric ? (value - column.centre) / column.scale : 1;
  if (entry == 0) return;
  rows.indices.push_back(
      static_cast<std::int32_t>(start + (numeric ? 0 : static_cast<std::size_t>(value))));
  rows.values.push_back(entry);
}

/// The rows, except that row i has the features from `first` up to `last` of row `order[i]`. With a
/// column's features, that is the table with that column permuted. Requires each row's indices in
/// rising order.
SparseMatrix permute_features(const SparseMatrix& rows, std::size_t first, std::size_t last,
                              std::span<const Index> order);

}  // namespace karush
