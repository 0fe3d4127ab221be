#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/cell_reader.h"
#include "table/column_survey.h"
#include "table/table_description.h"
#include "table/text_table.h"

namespace karush {

/// A column's cells, read as numbers or as times.
struct ColumnValues {
  /// NaN for a gap, and for a word: any cell that is neither a value nor a gap.
  std::vector<double> values;
  /// How many cells are values, and how many words.
  std::size_t count = 0;
  std::size_t words = 0;
  std::size_t first_word = 0;
  bool is_time = false;
};

/// The ways to read one column of a training table. Errors and warnings name the file, the column
/// and the line. The arguments must outlive it.
class TextColumn {
 public:
  TextColumn(const TextTable& table, std::size_t index, std::span<const Index> rows,
             const TableDescription& description, CellReader& reader,
             std::vector<std::string>& warnings);

  [[nodiscard]] const std::string& name() const { return description_.names[index_]; }
  /// For a message. A column with no name has its number.
  [[nodiscard]] std::string quoted_name() const;
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  /// "FILE, line N".
  [[nodiscard]] std::string location(std::size_t cell) const;
  void warn(std::string_view message);

  ColumnValues read_numbers() { return read_values(false); }
  /// As times if most of the filled cells are times, and otherwise as numbers.
  ColumnValues read_numbers_or_times();
  /// Throws `InputError` if there are words, and either none is allowed or most cells are values.
  void refuse_stray_words(const ColumnValues& read, bool allow_none, std::string_view remedy) const;

  /// Warns of spellings that it merges.
  Categories read_categories(const DistinctTexts& distinct);
  /// Warns if the categories look like numbers with a unit.
  void warn_of_quantities(const std::vector<std::string>& names);

 private:
  ColumnValues read_values(bool as_times);

  const TextTable& table_;
  std::size_t index_;
  std::span<const Index> rows_;
  const TableDescription& description_;
  CellReader& reader_;
  std::vector<std::string>& warnings_;
  std::vector<std::string_view> cells_;
};

}  // namespace karush
