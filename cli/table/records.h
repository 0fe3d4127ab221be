#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace karush::cli {

struct Record {
  /// The line that it starts on.
  std::size_t line = 0;
  std::vector<std::string> cells;

  [[nodiscard]] std::size_t filled() const;
};

/// Splits lines into records, with libcsv. A quoted cell may span lines.
class RecordSplitter {
 public:
  /// Unless `strict`, a misplaced quote is text.
  RecordSplitter(char separator, bool strict);
  ~RecordSplitter();
  RecordSplitter(const RecordSplitter&) = delete;
  RecordSplitter& operator=(const RecordSplitter&) = delete;

  /// Returns whether the line completes `record()`. Throws `InputError` for a misplaced quote.
  bool add(std::string_view line, std::size_t number);
  [[nodiscard]] Record& record() { return record_; }
  /// Whether the last line ended inside quotes.
  [[nodiscard]] bool is_open() const { return open_; }

 private:
  csv_parser parser_{};
  Record record_;
  bool open_ = false;
  std::size_t open_bytes_ = 0;
};

/// The tab, semicolon, bar, comma or `usual` mark that gives the most lines one number of cells. 0
/// if none does.
char find_separator(const std::vector<std::string>& lines, char usual);

/// The most common number of cells, the largest among equals, and how many records have it.
std::pair<std::size_t, std::size_t> usual_width(const std::vector<Record>& records);

/// The text as one cell of comma-separated output, which no spreadsheet will run as a formula.
std::string to_cell(std::string_view content);

}  // namespace karush::cli
