#pragma once

// What a table's first lines show: its separator and its header.

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "karush/table.h"

namespace karush::cli {

struct Record {
  /// The line that it starts on, from 1.
  std::size_t line = 0;
  std::vector<std::string> cells;
  /// As `RecordSplitter` says.
  bool is_malformed = false;

  /// How many cells are not empty.
  [[nodiscard]] std::size_t filled() const;
};

/// The names of the columns that a table is expected to have. `folding` must outlive it.
class ExpectedNames {
 public:
  ExpectedNames(const std::vector<std::string>& names, const CharacterMap& folding);

  [[nodiscard]] std::size_t size() const { return folded_.size(); }
  [[nodiscard]] bool contains(std::string_view name) const;

 private:
  const CharacterMap& folding_;
  std::set<std::string> folded_;
};

/// The first `most` records that are not empty, with their cells trimmed.
std::vector<Record> split_records(const std::vector<std::string>& lines, char separator,
                                  std::size_t most);

/// The tab, semicolon, bar, comma or `usual` mark that gives the most lines one number of cells, or
/// failing those a space. 0 if none does.
char find_separator(const std::vector<std::string>& lines, char usual,
                    const ExpectedNames& expected);

/// The index of the early record that has the most of the expected names. Among equals, it is the
/// first that is about as full as the rows, which a title is not.
std::size_t find_header(std::span<const Record> records, const ExpectedNames& expected);

/// Whether the header looks like one more of the rows.
bool looks_like_data(const Record& header, std::span<const Record> rows);

/// Whether each row starts with a name of its own, for which the header has no cell. R's
/// write.table writes tables so.
bool have_row_names(const Record& header, std::span<const Record> rows);

}  // namespace karush::cli
