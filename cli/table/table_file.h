#pragma once

#include <istream>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "table/cell_reader.h"
#include "table/records.h"
#include "table/table_encoder.h"

namespace karush::cli {

/// A CSV or TSV file, a row at a time. Its first lines show the separator, the header, the decimal
/// mark and the order of dates. Titles above the header, empty rows and repeated headers are
/// skipped. Throws `InputError`, with the name, the line and the cause.
class TableFile {
 public:
  /// The header is the early record that has the most of the `expected` names. The `usual` format
  /// decides what `given` leaves open. `stream` and `folding` must outlive the file.
  TableFile(std::istream& stream, const std::string& file_name, const TableFormat& given,
            const TableFormat& usual, const std::vector<std::string>& expected,
            const CharacterMap& folding);

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] const Header& header() const { return header_; }
  /// 0 if the file has no header.
  [[nodiscard]] std::size_t header_line() const { return header_line_; }
  /// What was assumed about the header.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// It has observed the first lines.
  [[nodiscard]] CellReader& reader() { return reader_; }

  /// Goes to the next row. False at the end.
  bool next();
  [[nodiscard]] std::size_t line() const { return splitter_.first_line(); }
  /// One for each column, valid until `next`.
  [[nodiscard]] std::span<const std::string_view> cells() { return splitter_.cells(); }

  struct Skipped {
    std::size_t count = 0;
    std::size_t first_line = 0;

    void add(std::size_t rows, std::size_t line) {
      if (count == 0) first_line = line;
      count += rows;
    }
  };
  /// The empty rows, repeated headers and full rows above the header so far. Titles and blank lines
  /// at the file's end are not rows.
  [[nodiscard]] const Skipped& skipped() const { return skipped_; }

  /// Runs the action, and puts the file and the row's line before any `InputError`'s message.
  template <class Action>
  auto at_row(const Action& action) const {
    try {
      return action();
    } catch (const InputError& error) {
      refuse("{}, line {}: {}", name(), line(), error.what());
    }
  }

 private:
  std::optional<std::string_view> read_line();
  void read_first_lines();
  void read_header(std::span<const Record> records, std::size_t index, char separator,
                   const CharacterMap& folding);
  bool read_record();
  void check_row();

  LineReader lines_;
  /// Read ahead to find the format, and then split like the rest.
  std::vector<std::string> first_lines_;
  /// The last line that was split.
  std::size_t line_number_ = 0;
  RecordSplitter splitter_{0};
  CellReader reader_{{}};
  Header header_;
  std::vector<std::string> written_header_;
  std::size_t header_line_ = 0;
  std::vector<std::string> warnings_;
  Skipped skipped_;
  /// The blank lines since the last record.
  Skipped blank_;
  /// Empty, or what is wrong with the last row if no other follows it.
  std::string total_error_;
};

}  // namespace karush::cli
