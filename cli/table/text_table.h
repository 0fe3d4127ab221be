#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "table/cell_reader.h"
#include "table/table_file.h"
#include "table/table_options.h"

namespace karush::cli {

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
};

/// Up to about a thousand cells that are no gaps, evenly spaced.
std::vector<std::string_view> sample_filled_cells(std::span<const std::string_view> cells);

/// Whether the cell is one of the words, in any letter case.
bool is_among(std::string_view content, const std::vector<std::string>& words);

/// A training table's cells as text, by column. They are kept as written, because a column's type
/// is known only once all its cells are.
struct TextTable {
  struct Column {
    /// The cells, trimmed, one after another.
    std::string text;
    std::vector<std::uint32_t> sizes;
  };

  const TableFile& file;
  const TableOptions& options;
  const TableLayout& unicode;
  std::vector<Column> columns{};
  std::vector<std::size_t> lines{};
  /// The rows that are not left out.
  std::vector<Index> kept{};

  void add_row(std::span<const std::string_view> cells, std::size_t line);
  /// The column's cells in `rows`, which must rise.
  [[nodiscard]] std::vector<std::string_view> cells(std::size_t column,
                                                    std::span<const Index> rows) const;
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
  TextColumn(const TextTable& table, std::size_t index, CellReader& reader,
             std::vector<std::string>& warnings);

  [[nodiscard]] const std::string& name() const { return table_.file.header().names()[index_]; }
  [[nodiscard]] const TableLayout& unicode() const { return table_.unicode; }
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
  /// Warns if the categories are many, and mostly look like numbers with a unit.
  void warn_of_quantities(const std::vector<std::string>& names);

 private:
  ColumnValues read_values(bool as_times);
  [[nodiscard]] bool are_slips(const ColumnValues& read) const;

  const TextTable& table_;
  std::size_t index_;
  CellReader& reader_;
  std::vector<std::string>& warnings_;
  std::vector<std::string_view> cells_;
};

}  // namespace karush::cli
