#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/roles.h"

namespace karush {

/// What the formulation needs the target to be. `either` leaves it to the cells.
enum class TargetKind : std::uint8_t { either, classes, quantity, none };

/// What is known of a training table before its cells are read.
struct TableDescription {
  const std::vector<std::string>& names;
  const ColumnRoles& roles;
  const TableOptions& options;
  TargetKind target;
  /// For all of Unicode. The layout keeps the part that it needs.
  const CharacterMap& folding;
};

}  // namespace karush
