#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace karush {

/// How one column of a table becomes features.
struct TableColumn {
  std::string name{};
  /// Empty for numbers. Otherwise each category has a feature that is 1 or 0, and "" is the
  /// category of the empty cells.
  std::vector<std::string> categories{};
  /// A number x becomes (x − centre) / scale, and an empty cell stands for x = `fill`.
  double centre = 0;
  double scale = 1;
  double fill = 0;
  /// Whether the cells are dates or times. Then x counts the days since 1970-01-01, or since
  /// midnight if a cell has no date.
  bool is_time = false;

  [[nodiscard]] std::size_t features() const { return categories.empty() ? 1 : categories.size(); }
};

/// The order of day, month and year in a date such as 01/02/03.
enum class DateOrder : std::uint8_t { unknown, dmy, mdy, ymd };

/// How a table is written. A mark of 0 is not known.
struct TableFormat {
  char separator = 0;
  char decimal = 0;
  DateOrder date_order = DateOrder::unknown;
  /// Whether a file starts with its first row. Its columns are then named V1, V2 and so on.
  bool no_header = false;

  bool operator==(const TableFormat&) const = default;
};

/// What to replace each character by, in UTF-8.
using CharacterMap = std::map<std::string, std::string, std::less<>>;

/// How the command made a model's rows from a table: each column's features follow the last one's.
struct TableLayout {
  /// Empty if the model was not trained on a table.
  std::vector<TableColumn> columns{};
  /// A regression's prediction p stands for centre + scale · p. The name is empty if there is none.
  TableColumn target{};
  /// Whether categories and labels that differ only in letter case are distinct.
  bool match_case = false;
  /// The training file's date order, and the rest of its format if the user had to name any of it.
  /// It decides what a later file leaves open.
  TableFormat format{};
  /// The part of Unicode's canonical decomposition, and of its case folding unless `match_case`,
  /// that can turn a text into one of this layout's names, and likewise a space for the no-break
  /// space. Since the model holds it, every interface compares texts alike, and none needs
  /// Unicode's tables to predict.
  CharacterMap folding{};
  /// The rules for reading cells. From 2, there is a `folding`, and None, - and the like count as
  /// empty in a column that has no category of that name.
  int version = 1;
  /// The training file's spelling of each numeric class, unless that is the shortest one.
  std::map<double, std::string> label_spellings{};
  /// The names of the columns that identify and that weigh the rows. Empty if there is none.
  std::string id{};
  std::string weight{};
};

}  // namespace karush
