#include "data/row_products.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace karush {
namespace {

/// Whether a CSR matrix's rows are as a reader would give them, but for zeros.
bool is_in_order(const MatrixView& matrix) {
  const auto check = [&](auto columns, auto offsets) {
    for (std::size_t i = 0; i < matrix.rows(); ++i) {
      const auto row = columns.subspan(offsets[i], offsets[i + 1] - offsets[i]);
      if (std::ranges::adjacent_find(row, std::greater_equal{}) != row.end()) return false;
    }
    return true;
  };
  return std::visit(check, matrix.indices(), matrix.offsets());
}

/// Four rows at a time, as one row's additions must wait for each other.
template <class Value>
void multiply_dense(const Value* values, std::size_t width, std::span<const Index> rows,
                    const double* v, double* out) {
  constexpr std::size_t kRun = 4;
  for (std::size_t k = 0; k < rows.size(); k += kRun) {
    std::array<const Value*, kRun> run{};
    std::array<double, kRun> sums{};
    for (std::size_t r = 0; r < kRun; ++r)
      run[r] = values + rows[std::min(k + r, rows.size() - 1)] * width;
    for (std::size_t j = 0; j < width; ++j) {
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRun; ++r) sums[r] += run[r][j] * v[j];
    }
    std::copy_n(sums.begin(), std::min(kRun, rows.size() - k), out + k);
  }
}

}  // namespace

RowProducts::RowProducts(const MatrixView& matrix, ThreadPool& pool) : matrix_(matrix) {
  std::atomic<std::size_t> non_zeros = 0;
  pool.run_ranges(matrix.rows(), 4096, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    std::size_t count = 0;
    for (std::size_t i = begin; i < end; ++i) count += reader.read(i).size();
    non_zeros += count;
  });
  non_zeros_ = non_zeros;
  if (matrix.is_dense() ? 5 * non_zeros_ < matrix.rows() * matrix.columns()
                        : !is_in_order(matrix)) {
    copy_ = copy_rows(matrix, all_indices(matrix.rows()), pool);
    matrix_ = copy_.view();
  }
}

void RowProducts::multiply(std::span<const Index> rows, const double* v, double* out,
                           ThreadPool& pool) const {
  const auto multiply_piece = [&](std::size_t begin, std::size_t end) {
    const auto dense = [&](auto values) {
      multiply_dense(values.data(), matrix_.columns(), rows.subspan(begin, end - begin), v,
                     out + begin);
    };
    const auto sparse = [&](auto values, auto columns, auto offsets) {
      for (std::size_t k = begin; k < end; ++k) {
        double sum = 0;
        for (auto e = offsets[rows[k]]; e < offsets[rows[k] + 1]; ++e)
          sum += values[e] * v[columns[e]];
        out[k] = sum;
      }
    };
    matrix_.is_dense() ? std::visit(dense, matrix_.values())
                       : std::visit(sparse, matrix_.values(), matrix_.indices(), matrix_.offsets());
  };
  pool.run_ranges(rows.size(), 512, multiply_piece);
}

void RowProducts::add_rows(std::span<const Index> rows, const double* factors, double* out,
                           bool squared) const {
  const auto term = [squared](double factor, double value) {
    return factor * (squared ? value * value : value);
  };
  const auto dense = [&](auto values) {
    const std::size_t width = matrix_.columns();
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto* row = &values[rows[k] * width];
      const double factor = factors[k];
      for (std::size_t j = 0; j < width; ++j) out[j] += term(factor, row[j]);
    }
  };
  const auto sparse = [&](auto values, auto columns, auto offsets) {
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const double factor = factors[k];
      const auto end = offsets[rows[k] + 1];
      for (auto e = offsets[rows[k]]; e < end; ++e) out[columns[e]] += term(factor, values[e]);
    }
  };
  matrix_.is_dense() ? std::visit(dense, matrix_.values())
                     : std::visit(sparse, matrix_.values(), matrix_.indices(), matrix_.offsets());
}

}  // namespace karush
