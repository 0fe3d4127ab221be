#pragma once

// The syntax of CSV: separators and quotes.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/table_encoder.h"

namespace karush::cli {

/// As a separator, it stands for any run of spaces and tabs, as in a table whose columns are
/// aligned.
inline constexpr char kSpaces = '\v';
/// It stands for tabs that no quote hides. A cell is then quoted only if it is so from end to end.
inline constexpr char kEveryTab = '\f';

/// Splits lines into records of cells, as RFC 4180 says. A quoted cell may span lines. A quote
/// that does not start its cell is text, such as the inch mark in 5" nail.
class RecordSplitter {
 public:
  explicit RecordSplitter(char separator)
      : separator_(separator == kSpaces     ? ' '
                   : separator == kEveryTab ? '\t'
                                            : separator),
        aligned_(separator == kSpaces),
        splits_at_every_tab_(separator == kEveryTab) {}

  /// Returns whether the line completes a record.
  bool add(std::string_view line, std::size_t number);

  /// The completed record's, valid as long as its last line is. Blanks outside quotes are trimmed.
  [[nodiscard]] std::vector<std::string_view>& cells() { return cells_; }
  /// The line that the record starts on.
  [[nodiscard]] std::size_t first_line() const { return first_line_; }
  /// Whether the last line ended inside quotes.
  [[nodiscard]] bool is_open() const { return open_; }
  /// Whether the record has text after a cell's closing quote. That text is in no cell.
  [[nodiscard]] bool is_malformed() const { return malformed_; }

 private:
  void split_unquoted(std::string_view line);
  std::string_view take_unquoted(std::string_view& rest) const;
  [[nodiscard]] bool opens_quotes(std::string_view cell) const;
  bool take_quoted(std::string_view& rest);

  char separator_;
  bool aligned_;
  bool splits_at_every_tab_;
  bool open_ = false;
  bool malformed_ = false;
  std::size_t first_line_ = 0;
  /// The cells' text, one after another, and where each ends.
  std::string text_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> cells_;
};

/// The text as one cell of comma-separated output, which no spreadsheet will run as a formula.
std::string to_cell(std::string_view content);

// What a table's first lines show: its separator and its header.

struct Record {
  /// The line that it starts on, from 1.
  std::size_t line = 0;
  std::vector<std::string> cells;
  /// As `RecordSplitter` says.
  bool is_malformed = false;

  /// How many cells are not empty.
  [[nodiscard]] std::size_t filled() const;
};

/// The first `most` records that are not empty, with their cells trimmed.
std::vector<Record> split_records(const std::vector<std::string>& lines, char separator,
                                  std::size_t most);

/// The tab, semicolon, bar, comma or `usual` mark that gives the most lines one number of cells, or
/// failing those a space. 0 if none does. `expected` has the names that the table should have.
char find_separator(const std::vector<std::string>& lines, char usual, const Header& expected);

/// `kSpaces` for a space and `kEveryTab` for a tab, where the lines fit that as well. Otherwise the
/// separator itself.
char way_to_split(const std::vector<std::string>& lines, char separator);

/// The index of the early record that has the most of the expected names. Among equals, it is the
/// first that is about as full as the rows, which a title is not.
std::size_t find_header(std::span<const Record> records, const Header& expected);

/// Whether the header looks like one more of the rows.
bool looks_like_data(const Record& header, std::span<const Record> rows);

/// Whether each row starts with a name of its own, for which the header has no cell. R's
/// write.table writes tables so.
bool have_row_names(const Record& header, std::span<const Record> rows);

}  // namespace karush::cli
