#include "io/model/stored_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/row_reader.h"

namespace karush {
namespace {

/// The bytes of a dense value, or 0 if CSR is smaller.
std::uint64_t dense_value_size(const MatrixView& rows) {
  const auto fits_float32 = [](double x) {
    return std::abs(x) <= std::numeric_limits<float>::max() && x == static_cast<float>(x);
  };
  RowReader reader(rows);
  std::size_t entries = 0;
  bool narrow = true;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const SparseRow row = reader.read(i);
    entries += row.size();
    narrow = narrow && std::ranges::all_of(row.values, fits_float32);
  }
  const std::size_t size = narrow ? sizeof(float) : sizeof(double);
  const std::size_t csr_bytes = entries * (sizeof(double) + sizeof(std::int32_t));
  return rows.rows() * rows.columns() < csr_bytes / size ? size : 0;
}

template <class Value>
void write_dense_rows(ByteWriter& file, const MatrixView& rows) {
  std::vector<Value> values(rows.rows() * rows.columns());
  RowReader reader(rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const SparseRow row = reader.read(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      values[i * rows.columns() + row.columns[k]] = static_cast<Value>(row.values[k]);
    }
  }
  file.array(values);
}

template <class Value>
MatrixView view_dense_rows(ByteReader& file, std::size_t columns) {
  const std::span<const Value> values = file.array_in_place<Value>();
  return MatrixView::dense(values, values.size() / std::max<std::size_t>(columns, 1), columns);
}

}  // namespace

void write_support_vectors(ByteWriter& file, const SupportVectors& vectors) {
  const MatrixView rows = vectors.view();
  const std::uint64_t size = dense_value_size(rows);
  file.value(size);
  if (size == sizeof(float)) return write_dense_rows<float>(file, rows);
  if (size == sizeof(double)) return write_dense_rows<double>(file, rows);
  file.array(vectors.csr().offsets);
  file.array(vectors.csr().indices);
  file.array(vectors.csr().values);
}

SupportVectors read_support_vectors(ByteReader& file, std::size_t columns,
                                    std::shared_ptr<const void> owner) {
  std::uint64_t size = 0;
  file.value(size);
  if (size == sizeof(float)) return {view_dense_rows<float>(file, columns), std::move(owner)};
  if (size == sizeof(double)) return {view_dense_rows<double>(file, columns), std::move(owner)};
  require(size == 0, "the model is damaged: its support vectors have an unknown layout");
  return read_csr_rows(file, columns);
}

SparseMatrix read_csr_rows(ByteReader& file, std::size_t columns) {
  SparseMatrix rows;
  rows.columns = columns;
  file.array(rows.offsets);
  file.array(rows.indices);
  file.array(rows.values);
  return rows;
}

}  // namespace karush
