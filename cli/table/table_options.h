#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "karush/table.h"
#include "table/table_encoder.h"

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

/// What the user's options make of each column of a training table.
struct ColumnRoles {
  /// `inferred` leaves it to the cells.
  enum class Feature : std::uint8_t { inferred, none, numeric, categorical, text };

  std::vector<Feature> features;
  std::optional<std::size_t> target;
  std::optional<std::size_t> id;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> group;

  /// Throws `InputError` for a column that is missing, or has two roles that conflict.
  ColumnRoles(const Header& header, const TableOptions& options);
};

/// What the formulation needs the target to be. `either` leaves it to the cells.
enum class TargetKind : std::uint8_t { either, classes, quantity, none };

/// What is known of a training table before its cells are read.
struct TableDescription {
  const std::vector<std::string>& names;
  const ColumnRoles& roles;
  const TableOptions& options;
  TargetKind target;
  /// Its `folding` and `alphabet` are for all of Unicode. A model keeps the part that it needs.
  const TableLayout& unicode;
};

}  // namespace karush::cli
