#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "table/cell_reader.h"
#include "table/roles.h"
#include "table/text_table.h"
#include "table/typed_table.h"

namespace karush {

/// What the formulation needs the target to be. `either` leaves it to the cells.
enum class TargetKind : std::uint8_t { either, classes, quantity, none };

/// What `infer_types` needs beside the cells.
struct TableDescription {
  const std::vector<std::string>& names;
  const ColumnRoles& roles;
  const TableOptions& options;
  TargetKind target;
  /// For all of Unicode. The layout keeps the part that it needs.
  const CharacterMap& folding;
  /// Called with each decision that loses something.
  std::function<void(std::string_view)> warn;
};

/// Decides the task and each column's type, and reads the cells accordingly. Rows with no target
/// are left out, as are columns of no use. Throws `InputError`, with the line and the cause.
TypedTable infer_types(TextTable cells, CellReader reader, const TableDescription& description);

}  // namespace karush
