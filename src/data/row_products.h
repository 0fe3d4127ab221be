#pragma once

#include <span>

#include "base/thread_pool.h"
#include "data/row_reader.h"

namespace karush {

/// Products with a matrix that is read in place, unless a sparse copy is much smaller or its rows
/// are out of order. Every sum runs in order of column, so the container cannot change a result.
class RowProducts {
 public:
  /// Reads, and so checks, every row. The matrix must outlive this.
  RowProducts(const MatrixView& matrix, ThreadPool& pool);
  RowProducts(const RowProducts&) = delete;
  RowProducts& operator=(const RowProducts&) = delete;

  [[nodiscard]] const MatrixView& matrix() const { return matrix_; }
  [[nodiscard]] std::size_t non_zeros() const { return non_zeros_; }
  /// The mean number of non-zeros in a row.
  [[nodiscard]] double row_entries() const {
    return static_cast<double>(non_zeros_) / static_cast<double>(matrix_.rows());
  }

  /// out[k] = x·v for the row x numbered rows[k].
  void multiply(std::span<const Index> rows, const double* v, double* out, ThreadPool& pool) const;

  /// out += Σ factors[k] · (row rows[k]), with each value squared if asked.
  void add_rows(std::span<const Index> rows, const double* factors, double* out,
                bool squared = false) const;

 private:
  SparseMatrix copy_;
  MatrixView matrix_;
  std::size_t non_zeros_ = 0;
};

}  // namespace karush
