#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "karush/libsvm_text.h"

namespace karush {

/// A training file, as svm-train takes it.
struct LibsvmTrainingRows {
  LibsvmData data;
  /// Empty, unless the kernel is precomputed. Then row and column i of `data` stand for this column
  /// of the file's kernel matrix: the row's serial number, minus 1.
  std::vector<Index> kernel_columns{};
};

/// A precomputed kernel's lines may be any of the matrix's rows, in any order.
LibsvmTrainingRows read_libsvm_training_rows(std::istream& stream, const std::string& name,
                                             bool precomputed);

/// Reads LIBSVM's rows, all at once or a batch at a time. The lines must outlive it.
class LibsvmReader {
 public:
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  LibsvmReader(LineReader& lines, const LibsvmOptions& options);

  /// Further rows, until they hold about `most_numbers` or are `most_rows`; none at the end.
  /// Batches need `LibsvmOptions::first_index`. Throws `InputError`, also if there are no rows at
  /// all.
  LibsvmData read(std::size_t most_numbers = kAll, std::size_t most_rows = kAll);

  /// Adds a row of `index:value` pairs, for a format whose lines start in another way.
  void add_row(double label, std::string_view pairs);
  /// The rows that were added since the last call.
  LibsvmData take();
  [[nodiscard]] bool has_read_a_label() const { return rows_read_ > 0; }
  /// The `0:serial` of the latest row of a precomputed kernel, or 0 if it had none.
  [[nodiscard]] double serial() const { return serial_; }

 private:
  [[nodiscard]] double parse_label(std::string_view word) const;
  bool take_plain_pair(std::string_view& rest);
  void parse_pair(std::string_view word);
  void add_entry(std::int64_t index, double value);
  void put_in_order(std::int64_t start);
  void set_serial(double serial);
  void require_complete(std::int64_t entries);

  LineReader& lines_;
  LibsvmOptions options_;
  /// With the file's own indices, until the last line has shown where they start.
  LibsvmData data_;
  std::size_t rows_read_ = 0;
  double serial_ = 0;
  bool has_index_zero_ = false;
  std::int64_t largest_index_ = -1;
  std::int64_t first_row_entries_ = 0;
};

}  // namespace karush
