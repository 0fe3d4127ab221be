#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/thread_pool.h"
#include "karush/matrix.h"

namespace karush {

/// A row's non-zeros: finite, and in rising order of column.
struct SparseRow {
  std::span<const Index> columns;
  std::span<const double> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }
  bool operator==(const SparseRow& other) const;
};

/// Gives the rows of any container in one form, so that only their values can matter afterwards.
/// Each thread needs its own reader.
class RowReader {
 public:
  explicit RowReader(const MatrixView& matrix) : matrix_(matrix) {}

  /// Valid until the next call. Throws `InputError` for NaN, infinity or a column out of range.
  SparseRow read(std::size_t row);

 private:
  template <class Value>
  std::size_t read_dense(std::span<const Value> values);
  template <class Value, class Column>
  std::size_t read_sparse(std::size_t row, std::span<const Value> values,
                          std::span<const Column> columns);
  std::size_t sort_and_add_repeats(std::size_t size);
  void make_room(std::size_t size);

  MatrixView matrix_;
  Buffer<Index> columns_;
  Buffer<double> values_;
};

/// How many rows make one thread's piece of a pass over the matrix.
std::size_t rows_per_piece(const MatrixView& matrix);

/// Returns `use(values)`, with a dense matrix's row as a span of its own type. It is not checked.
auto visit_dense_row(const MatrixView& matrix, std::size_t row, const auto& use) {
  return std::visit(
      [&](auto values) { return use(values.subspan(row * matrix.columns(), matrix.columns())); },
      matrix.values());
}

/// Rows with no entries.
SparseMatrix empty_rows(std::size_t rows, std::size_t columns);

void append_row(SparseMatrix& matrix, const SparseRow& row);

SparseMatrix copy_rows(const MatrixView& matrix, std::span<const Index> rows);

/// The same in parallel. The rows are read twice: for their sizes, and to copy them.
SparseMatrix copy_rows(const MatrixView& matrix, std::span<const Index> rows, ThreadPool& pool);

// Hashed features and words leave most columns empty, and these cost nothing once left out.

/// The columns in which some row is not zero, in rising order. The search may end once it has
/// found `enough`.
std::vector<Index> used_columns(const MatrixView& matrix, std::size_t enough = SIZE_MAX);

/// The rows with each column numbered by its index in `columns`, which must hold all they use.
SparseMatrix narrowed(SparseMatrix rows, std::span<const Index> columns);

}  // namespace karush
