#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "backends/cuda/array.h"
#include "kernel/encoding/encoded_rows.h"

namespace karush::cuda {

/// The rare columns that some rows use, in rising order. The device numbers them by their index.
inline std::vector<Index> rare_columns_of(const EncodedRows<double>& rows) {
  std::vector<Index> columns;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    columns.insert(columns.end(), rows[i].rare.slots, rows[i].rare.slots + rows[i].rare.size);
  }
  std::sort(columns.begin(), columns.end());
  return {columns.begin(), std::unique(columns.begin(), columns.end())};
}

/// Some of the rows of a `DeviceRows`, as a loop on the device sees them.
struct Selection {
  const double* common;
  const double* squared_norms;
  const double* rare_values;
  const std::int32_t* rare_numbers;
  const std::size_t* rare_starts;
  /// The chosen rows, on the device.
  const Index* rows;
  std::size_t size;

  [[nodiscard]] Selection part(std::size_t begin, std::size_t most) const {
    Selection some = *this;
    some.rows += begin;
    some.size = std::min(most, size - begin);
    return some;
  }
};

/// Encoded rows on the device, in float64: the common columns dense, and the rare ones in CSR.
class DeviceRows {
 public:
  /// Keeps only the given rare columns. Requires an encoding without integers.
  DeviceRows(const EncodedRows<double>& rows, const std::vector<Index>& rare_columns) {
    upload_common(rows);
    std::vector<double> squared_norms;
    std::vector<double> values;
    std::vector<std::int32_t> numbers;
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const simd::Entries<double>& rare = rows[i].rare;
      for (std::size_t k = 0; k < rare.size; ++k) {
        const auto found =
            std::lower_bound(rare_columns.begin(), rare_columns.end(), rare.slots[k]);
        if (found == rare_columns.end() || *found != rare.slots[k]) continue;
        values.push_back(rare.values[k]);
        numbers.push_back(static_cast<std::int32_t>(found - rare_columns.begin()));
      }
      starts.push_back(values.size());
      squared_norms.push_back(rows[i].squared_norm);
    }
    squared_norms_ = squared_norms;
    rare_values_ = values;
    rare_numbers_ = numbers;
    rare_starts_ = starts;
  }

  [[nodiscard]] Selection select(const Index* rows, std::size_t size) const {
    return {raw(common_),
            raw(squared_norms_),
            raw(rare_values_),
            raw(rare_numbers_),
            raw(rare_starts_),
            rows,
            size};
  }

 private:
  void upload_common(const EncodedRows<double>& rows) {
    const std::size_t depth = rows.encoding()->columns.size();
    const std::size_t piece = (std::size_t{1} << 20) / (depth + 1) + 1;
    common_.resize(rows.size() * depth);
    std::vector<double> dense;
    for (std::size_t begin = 0; begin < rows.size(); begin += piece) {
      const std::size_t count = std::min(piece, rows.size() - begin);
      dense.assign(count * depth, 0.0);
      for (std::size_t i = 0; i < count; ++i) {
        const simd::Entries<double>& row = rows[begin + i].common;
        for (std::size_t k = 0; k < row.size; ++k) {
          dense[i * depth + (row.slots != nullptr ? row.slots[k] : k)] = row.values[k];
        }
      }
      thrust::copy(dense.begin(), dense.end(), common_.begin() + begin * depth);
    }
  }

  Array<double> common_;
  Array<double> squared_norms_;
  Array<double> rare_values_;
  Array<std::int32_t> rare_numbers_;
  Array<std::size_t> rare_starts_;
};

}  // namespace karush::cuda
