#pragma once

#include <cstddef>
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

  [[nodiscard]] std::size_t features() const { return categories.empty() ? 1 : categories.size(); }
};

/// How a table is written. A mark of 0 is not known.
struct TableFormat {
  char separator = 0;
  char decimal = 0;

  bool operator==(const TableFormat&) const = default;
};

/// How the command made a model's rows from a table: each column's features follow the last one's.
struct TableLayout {
  /// Empty if the model was not trained on a table.
  std::vector<TableColumn> columns{};
  /// A regression's prediction p stands for centre + scale · p. The name is empty if there is none.
  TableColumn target{};
  /// Whether categories and labels that differ only in the case of ASCII letters are distinct.
  bool match_case = false;
  /// The training file's, if the user had to name a mark. It settles what a later file leaves open.
  TableFormat format{};
};

}  // namespace karush
