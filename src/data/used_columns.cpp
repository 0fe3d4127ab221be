#include "data/used_columns.h"

#include <algorithm>

#include "base/radix_sort.h"
#include "data/column_table.h"
#include "data/row_reader.h"

namespace karush {

std::vector<Index> used_columns(const MatrixView& matrix, std::size_t enough) {
  const std::size_t entries =
      std::visit([](auto values) { return values.size(); }, matrix.values());
  ColumnTable seen(std::min(entries, matrix.columns()));
  std::vector<Index> used;
  RowReader reader(matrix);
  for (std::size_t i = 0; i < matrix.rows() && used.size() < enough; ++i) {
    for (const Index column : reader.read(i).columns) {
      if (seen.add(column) == used.size()) used.push_back(column);
    }
  }
  radix_sort(used, static_cast<Index>(matrix.columns()), std::identity{});
  return used;
}

SparseMatrix narrowed(SparseMatrix rows, std::span<const Index> columns) {
  const ColumnTable places(columns);
  for (std::int32_t& column : rows.indices) column = static_cast<std::int32_t>(places.find(column));
  rows.columns = columns.size();
  return rows;
}

}  // namespace karush
