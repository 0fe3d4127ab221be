#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "commands.h"
#include "input.h"
#include "table/cell_reader.h"
#include "table/records.h"

namespace karush::cli {

/// Whether the name, less a compressor's ending, ends in .csv or .tsv.
bool is_named_as_table(const std::string& path);

/// A CSV or TSV file, a row at a time. Its first lines show the separator, the header and the
/// decimal mark. Titles above the header, empty rows and repeated headers are passed over.
/// Throws `InputError`, with the name, the line and the cause.
class TableFile {
 public:
  /// The header is the early record that has the most of the `expected` names. The `usual`
  /// marks hold unless `format` names others, or the file shows another separator.
  TableFile(const std::string& path, const TableFormat& format,
            const std::vector<std::string>& expected, const TableFormat& usual = {});

  /// As far as the rows so far have shown it.
  [[nodiscard]] TableFormat format() const {
    return {.separator = separator_, .decimal = cells_.mark()};
  }
  [[nodiscard]] const std::string& name() const { return input_.name(); }
  /// Empty for a column that has no name.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_.cells; }
  [[nodiscard]] std::size_t header_line() const { return header_.line; }

  /// The column of that name or, failing that, of that name in other letter case.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& column) const;
  /// The same, for a column that must be there. `role` says why, as in "for --target".
  [[nodiscard]] std::size_t place_of(const std::string& column, std::string_view role) const;

  /// Goes to the next row. False at the end.
  bool next();
  [[nodiscard]] std::size_t line() const { return row_.line; }
  /// Valid until `next`.
  Cell cell(std::size_t column);

  /// Runs the action, and puts the file and the row's line before any `InputError`'s message.
  template <class Action>
  auto at_row(const Action& action) const {
    try {
      return action();
    } catch (const InputError& error) {
      refuse("{}, line {}: {}", name(), row_.line, error.what());
    }
  }

 private:
  std::optional<std::string_view> read_line();
  std::vector<std::string> read_first_lines();
  bool split(std::string_view line, std::size_t number);
  bool read_record();
  void find_header(const std::vector<std::string>& expected);
  void check_header() const;
  void check_row();

  Input input_;
  LineReader lines_;
  std::unique_ptr<RecordSplitter> splitter_;
  char separator_ = 0;
  CellReader cells_{0, 0};
  /// Records that were read ahead.
  std::deque<Record> waiting_;
  Record header_;
  Record row_;
};

}  // namespace karush::cli
