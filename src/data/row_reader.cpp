#include "data/row_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "data/column_table.h"
#include "karush/matrix.h"

namespace karush {
namespace {

template <class Spans>
std::size_t size_of(const Spans& spans) {
  return std::visit([](auto span) { return span.size(); }, spans);
}

void require_within_limits(std::size_t rows, std::size_t columns) {
  require(rows <= kMaxRows, "{} rows are more than the limit of {}", rows, kMaxRows);
  require(columns <= kMaxColumns, "{} columns are more than the limit of {}", columns, kMaxColumns);
}

}  // namespace

MatrixView MatrixView::dense(Values values, std::size_t rows, std::size_t columns) {
  require_within_limits(rows, columns);
  require(size_of(values) == rows * columns, "a {} × {} matrix needs {} values, not {}", rows,
          columns, rows * columns, size_of(values));
  MatrixView view;
  view.values_ = values;
  view.rows_ = rows;
  view.columns_ = columns;
  return view;
}

MatrixView MatrixView::csr(Values values, Indices indices, Indices offsets, std::size_t columns) {
  require(size_of(offsets) > 0, "a CSR matrix needs one offset more than it has rows");
  require_within_limits(size_of(offsets) - 1, columns);
  const std::size_t entries = std::min(size_of(values), size_of(indices));
  std::visit(
      [&](auto starts) {
        require(starts.front() >= 0 && std::ranges::is_sorted(starts) &&
                    static_cast<std::size_t>(starts.back()) <= entries,
                "CSR offsets must rise from 0 to at most the number of entries, {}", entries);
      },
      offsets);
  MatrixView view;
  view.values_ = values;
  view.indices_ = indices;
  view.offsets_ = offsets;
  view.rows_ = size_of(offsets) - 1;
  view.columns_ = columns;
  view.dense_ = false;
  return view;
}

bool SparseRow::operator==(const SparseRow& other) const {
  return std::ranges::equal(columns, other.columns) && std::ranges::equal(values, other.values);
}

SparseRow RowReader::read(std::size_t row) {
  const auto read_dense_row = [&](auto values) { return read_dense(values); };
  const auto read_sparse_row = [&](auto values, auto columns, auto offsets) {
    const std::size_t count = offsets[row + 1] - offsets[row];
    return read_sparse(row, values.subspan(offsets[row], count),
                       columns.subspan(offsets[row], count));
  };
  const std::size_t size = matrix_.is_dense() ? visit_dense_row(matrix_, row, read_dense_row)
                                              : std::visit(read_sparse_row, matrix_.values(),
                                                           matrix_.indices(), matrix_.offsets());
  for (std::size_t k = 0; k < size; ++k) {
    require(std::isfinite(values_[k]),
            "row {}, column {} holds {}; remove or fill in values that are NaN or infinity", row,
            columns_[k], values_[k]);
  }
  return {.columns = {columns_.data(), size}, .values = {values_.data(), size}};
}

template <class Value>
std::size_t RowReader::read_dense(std::span<const Value> values) {
  make_room(values.size());
  std::size_t size = 0;
  for (Index column = 0; column < values.size(); ++column) {
    const Value value = values[column];
    columns_[size] = column;
    values_[size] = value;
    size += value != 0;  // No branch: zeros come unpredictably.
  }
  return size;
}

template <class Value, class Column>
std::size_t RowReader::read_sparse(std::size_t row, std::span<const Value> values,
                                   std::span<const Column> columns) {
  make_room(values.size());
  std::size_t size = 0;
  bool rising = true;
  for (std::size_t k = 0; k < values.size(); ++k) {
    require(static_cast<std::size_t>(columns[k]) < matrix_.columns(),
            "row {} has an entry in column {}, and the matrix has {} columns", row, columns[k],
            matrix_.columns());
    rising = rising && (k == 0 || columns[k - 1] < columns[k]);
    columns_[size] = static_cast<Index>(columns[k]);
    values_[size] = values[k];
    size += values[k] != 0;
  }
  return rising ? size : sort_and_add_repeats(size);
}

std::size_t RowReader::sort_and_add_repeats(std::size_t size) {
  std::vector<std::pair<Index, double>> entries(size);
  for (std::size_t k = 0; k < size; ++k) entries[k] = {columns_[k], values_[k]};
  std::ranges::stable_sort(entries, {}, &std::pair<Index, double>::first);
  std::size_t kept = 0;
  for (std::size_t k = 0; k < size;) {
    columns_[kept] = entries[k].first;
    values_[kept] = 0;
    for (; k < size && entries[k].first == columns_[kept]; ++k) values_[kept] += entries[k].second;
    kept += values_[kept] != 0;
  }
  return kept;
}

void RowReader::make_room(std::size_t size) {
  if (values_.size() >= size) return;
  columns_.resize(size);
  values_.resize(size);
}

std::size_t rows_per_piece(const MatrixView& matrix) {
  constexpr std::size_t kValues = 1 << 15;
  constexpr std::size_t kMostRows = 512;
  const std::size_t values = size_of(matrix.values());
  return std::clamp<std::size_t>(kValues * matrix.rows() / (values + 1), 1, kMostRows);
}

SparseMatrix empty_rows(std::size_t rows, std::size_t columns) {
  return {.values = {},
          .indices = {},
          .offsets = std::vector<std::int64_t>(rows + 1),
          .columns = columns};
}

void append_row(SparseMatrix& matrix, const SparseRow& row) {
  matrix.values.insert(matrix.values.end(), row.values.begin(), row.values.end());
  matrix.indices.insert(matrix.indices.end(), row.columns.begin(), row.columns.end());
  matrix.offsets.push_back(std::ssize(matrix.values));
}

SparseMatrix copy_rows(const MatrixView& matrix, std::span<const Index> rows) {
  SparseMatrix copy;
  copy.columns = matrix.columns();
  RowReader reader(matrix);
  for (const Index row : rows) append_row(copy, reader.read(row));
  return copy;
}

SparseMatrix copy_rows(const MatrixView& matrix, std::span<const Index> rows, ThreadPool& pool) {
  const auto for_each_row = [&](const auto& use) {
    pool.run_ranges(rows.size(), 128, [&](std::size_t begin, std::size_t end) {
      RowReader reader(matrix);
      for (std::size_t i = begin; i < end; ++i) use(i, reader.read(rows[i]));
    });
  };
  SparseMatrix copy = empty_rows(rows.size(), matrix.columns());
  for_each_row([&](std::size_t i, SparseRow row) { copy.offsets[i + 1] = std::ssize(row.values); });
  std::partial_sum(copy.offsets.begin(), copy.offsets.end(), copy.offsets.begin());
  const auto make_room = [entries = copy.offsets.back()](auto& array) {
    array.reserve(entries);
    prefer_huge_pages(array.data(), entries * sizeof array[0]);
    array.resize(entries);
  };
  make_room(copy.values);
  make_room(copy.indices);
  for_each_row([&](std::size_t i, SparseRow row) {
    std::ranges::copy(row.values, copy.values.begin() + copy.offsets[i]);
    std::ranges::copy(row.columns, copy.indices.begin() + copy.offsets[i]);
  });
  return copy;
}

std::vector<Index> used_columns(const MatrixView& matrix, std::size_t enough) {
  ColumnTable seen(std::min(size_of(matrix.values()), matrix.columns()));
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
