#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "table/cell_reader.h"
#include "table/table_options.h"

namespace karush::cli {

// What one column's cells say about its type.

/// A column's different texts, in the order of their first use.
struct DistinctTexts {
  std::vector<std::string_view> texts;
  /// How many rows have each text.
  std::vector<std::size_t> counts;
  /// Each row's index in `texts`.
  std::vector<Index> indices;

  explicit DistinctTexts(std::span<const std::string_view> cells);
};

struct Categories {
  /// Each in its most common spelling, in the order of their keys. "" is that of missing cells.
  std::vector<std::string> names;
  /// Each row's index in `names`.
  std::vector<double> indices;
  /// Empty, or two spellings that were taken as one.
  std::vector<std::string> merged;
};

/// Up to about a thousand cells that are no gaps, evenly spaced.
std::vector<std::string_view> sample_filled_cells(std::span<const std::string_view> cells);

/// Whether the cell is one of the words, in any letter case.
bool is_among(std::string_view content, const std::vector<std::string>& words);

/// A quick test: no cell has a digit or a hyphen, and some cell is no gap.
bool are_only_words(std::span<const std::string_view> cells);

/// Whether the name is one that pandas or readr gives to a column that had none.
bool is_generated_name(std::string_view column);

/// Whether the cells' numbers name things, and measure nothing: they are whole, and either padded
/// with zeros to one length or in a column that is named as a key.
bool are_codes(std::span<const std::string_view> cells, std::span<const double> numbers,
               const std::string& column);

/// Whether the numbers look like a few classes, and not like a quantity. Requires no NaN.
bool are_class_labels(std::span<const double> numbers);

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
  [[nodiscard]] const TableLayout& unicode() const { return description_.unicode; }
  /// For a message. A column with no name has its number.
  [[nodiscard]] std::string quoted_name() const;
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  /// "FILE, line N".
  [[nodiscard]] std::string location(std::size_t cell) const;
  void warn(std::string_view message);

  ColumnValues read_numbers() { return read_values(false); }
  /// As times if most of the filled cells are times, and otherwise as numbers.
  ColumnValues read_numbers_or_times();
  /// Whether the whole column, with the rows that were left out, has consecutive whole numbers in
  /// some order, which are no span of years.
  [[nodiscard]] bool counts_rows(const ColumnValues& read) const;
  /// The currency or percent sign of the numbers. Throws `InputError` for two currencies, if
  /// `is_strict`.
  [[nodiscard]] std::string read_unit(bool is_strict) const;
  /// Throws `InputError` for a time that could mean two things.
  void refuse_unclear_times(const ColumnValues& read) const;
  /// Throws `InputError` if there are words, and either none is allowed or they look like slips.
  void refuse_stray_words(const ColumnValues& read, bool allow_none, std::string_view remedy) const;

  /// Warns of spellings that it merges.
  Categories read_categories(const DistinctTexts& distinct);
  /// Warns if the categories look like numbers with a unit.
  void warn_of_quantities(const std::vector<std::string>& names);

 private:
  ColumnValues read_values(bool as_times);
  [[nodiscard]] bool are_slips(const ColumnValues& read) const;

  const TextTable& table_;
  std::size_t index_;
  std::span<const Index> rows_;
  const TableDescription& description_;
  CellReader& reader_;
  std::vector<std::string>& warnings_;
  std::vector<std::string_view> cells_;
};

}  // namespace karush::cli
