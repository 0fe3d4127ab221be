#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

namespace karush {

/// Rows of numbers that the caller owns, dense or in compressed sparse row (CSR) form.
/// The library never writes to them, and the same numbers give the same result in any form.
class MatrixView {
 public:
  using Values = std::variant<std::span<const double>, std::span<const float>>;
  using Indices = std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>>;

  /// Requires `rows * columns` values, one row after another.
  static MatrixView dense(Values values, std::size_t rows, std::size_t columns);

  /// Row i holds entries `offsets[i]` up to `offsets[i + 1]`, with columns counted from 0.
  /// A row's entries may come in any order, and repeated ones add up.
  static MatrixView csr(Values values, Indices indices, Indices offsets, std::size_t columns);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] bool is_dense() const { return dense_; }
  [[nodiscard]] const Values& values() const { return values_; }
  [[nodiscard]] const Indices& indices() const { return indices_; }
  [[nodiscard]] const Indices& offsets() const { return offsets_; }

 private:
  MatrixView() = default;

  Values values_;
  Indices indices_;
  Indices offsets_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  bool dense_ = true;
};

/// A CSR matrix that owns its arrays.
struct SparseMatrix {
  std::vector<double> values;
  std::vector<std::int32_t> indices;
  std::vector<std::int64_t> offsets{0};
  std::size_t columns = 0;

  [[nodiscard]] std::size_t rows() const { return offsets.size() - 1; }
  [[nodiscard]] MatrixView view() const {
    return MatrixView::csr(values, indices, offsets, columns);
  }
};

/// Labelled rows. All three parts belong to the caller.
struct Dataset {
  MatrixView rows;
  std::span<const double> labels;
  /// Empty, or one weight for each row. Weight k counts a row k times, and 0 leaves it out.
  std::span<const double> weights{};
  /// The number of labels that each row has, one row after another. With several, a model has a
  /// machine for each target, and a classifier's labels must be 0 and 1.
  std::size_t targets = 1;
};

}  // namespace karush
