#pragma once

// svm-scale's linear maps, and the files that keep them.

#include <cmath>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <ostream>
#include <string>

#include "karush/libsvm_text.h"

namespace karush {

struct ValueRange {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool is_proper() const {
    return low < high && std::isfinite(low) && std::isfinite(high);
  }

  /// The linear map from this range onto `to`, exact at both ends.
  [[nodiscard]] double map(double x, const ValueRange& to) const {
    if (x == low) return to.low;
    if (x == high) return to.high;
    return to.low + (to.high - to.low) * (x - low) / (high - low);
  }
};

struct LibsvmScaling {
  ValueRange to{.low = -1, .high = 1};
  /// By the file's own index. A feature that is absent here was constant, and is left out.
  std::map<std::int64_t, ValueRange> features{};
  /// Labels stay as they are unless `labels_to` is set.
  std::optional<ValueRange> labels_to{};
  ValueRange labels{};
};

/// Sets the range of the labels, and of each feature that is not constant. Absent values are zeros.
void measure_ranges(const LibsvmData& data, LibsvmScaling& scaling);

/// Writes LIBSVM text, and returns the number of non-zeros in it.
std::size_t write_scaled_rows(std::ostream& stream, const LibsvmData& data,
                              const LibsvmScaling& scaling);

std::string format_scaling(const LibsvmScaling& scaling);

/// Sets the members that the file has. Throws `InputError`, with the name, the line and the cause.
void read_scaling(std::istream& stream, const std::string& name, LibsvmScaling& scaling);

}  // namespace karush
