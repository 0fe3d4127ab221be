#pragma once

// The syntax of CSV: separators and quotes.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace karush::cli {

/// As a separator, it stands for any run of spaces, as in a table whose columns are aligned.
inline constexpr char kSpaces = '\v';

/// Splits lines into records of cells, as RFC 4180 says. A quoted cell may span lines. A quote
/// that does not start its cell is text, such as the inch mark in 5" nail.
class RecordSplitter {
 public:
  explicit RecordSplitter(char separator)
      : separator_(separator == kSpaces ? ' ' : separator), aligned_(separator == kSpaces) {}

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
  bool take_quoted(std::string_view& rest);

  char separator_;
  bool aligned_;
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

}  // namespace karush::cli
