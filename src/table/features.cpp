#include "table/features.h"

#include <algorithm>

#include "base/require.h"

namespace karush {

std::vector<std::size_t> feature_starts(const TableLayout& layout) {
  std::vector<std::size_t> starts{0};
  for (const TableColumn& column : layout.columns)
    starts.push_back(starts.back() + column.features());
  return starts;
}

std::vector<std::string> feature_names(const TableLayout& layout) {
  std::vector<std::string> names;
  for (const TableColumn& column : layout.columns) {
    if (column.categories.empty()) names.push_back(column.name);
    for (const std::string& category : column.categories) {
      names.push_back(text("{}={}", column.name, category));
    }
  }
  return names;
}

SparseMatrix permute_features(const SparseMatrix& rows, std::size_t first, std::size_t last,
                              std::span<const Index> order) {
  SparseMatrix permuted;
  permuted.columns = rows.columns;
  permuted.indices.reserve(rows.indices.size());
  permuted.values.reserve(rows.values.size());
  const auto copy = [&](std::size_t row, std::size_t from, std::size_t to) {
    const auto entries = rows.indices.begin();
    const auto below = [](std::int32_t j, std::size_t limit) { return std::size_t(j) < limit; };
    const auto begin =
        std::lower_bound(entries + rows.offsets[row], entries + rows.offsets[row + 1], from, below);
    const auto end = std::lower_bound(begin, entries + rows.offsets[row + 1], to, below);
    permuted.indices.insert(permuted.indices.end(), begin, end);
    permuted.values.insert(permuted.values.end(), rows.values.begin() + (begin - entries),
                           rows.values.begin() + (end - entries));
  };
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    copy(i, 0, first);
    copy(order[i], first, last);
    copy(i, last, rows.columns);
    permuted.offsets.push_back(std::ssize(permuted.values));
  }
  return permuted;
}

}  // namespace karush
