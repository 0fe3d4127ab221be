#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/numbers.h"

namespace karush {

/// A table's cells as text, by column. They are kept as written, because a column's type is known
/// only once all its cells are.
class TextTable {
 public:
  /// `name` is the file's, for messages.
  TextTable(std::string name, std::size_t columns) : name_(std::move(name)), columns_(columns) {}

  /// Requires a cell for each column, of less than 4 GB. The cells are trimmed.
  void add_row(std::span<const std::string_view> cells, std::size_t line);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  [[nodiscard]] std::size_t line(std::size_t row) const { return lines_[row]; }

  /// The column's cells in `rows`, which must rise.
  [[nodiscard]] std::vector<std::string_view> cells(std::size_t column,
                                                    std::span<const Index> rows) const;

  /// Frees the memory of a column that will not be read again.
  void release(std::size_t column) { std::exchange(columns_[column], {}); }

 private:
  struct Column {
    /// The cells, one after another.
    std::string text;
    std::vector<std::uint32_t> sizes;
  };

  std::string name_;
  std::vector<Column> columns_;
  std::vector<std::size_t> lines_;
};

}  // namespace karush
