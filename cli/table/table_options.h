#pragma once

#include <optional>
#include <string>
#include <vector>

#include "karush/table.h"

namespace karush::cli {

/// What the user says about a table. The rest is found from its cells.
struct TableOptions {
  TableFormat format{};
  /// The names of the columns that are no features. Empty if there is none.
  std::string target{};
  /// When predicting, no value stands for the model's.
  std::optional<std::string> id{};
  // The rest is for training.
  std::string weight{};
  std::string group{};
  std::vector<std::string> drop{};
  std::vector<std::string> numeric{};
  std::vector<std::string> categorical{};
  std::vector<std::string> text{};
  /// Words such as NA that are categories or classes, though they usually mark an empty cell.
  std::vector<std::string> not_missing{};
  bool standardise = true;
  bool match_case = false;

  bool operator==(const TableOptions&) const = default;
};

}  // namespace karush::cli
