#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table/table_file.h"
#include "table/table_options.h"
#include "table/typed_table.h"

namespace karush::cli {

/// What the formulation needs the target to be. `either` leaves it to the cells.
enum class TargetKind : std::uint8_t { either, classes, quantity, none };

/// Decides the task and each column's type, and reads the cells accordingly. Rows with no target
/// are left out, as are columns of no use. `warnings` gets a sentence for each decision that loses
/// something. `unicode` has a `folding` and an `alphabet` for all of Unicode, of which a model
/// keeps the part that it needs. Throws `InputError`, with the line and the cause.
TypedTable infer_types(TableFile& file, const TableOptions& options, TargetKind target,
                       const TableLayout& unicode, int threads, std::vector<std::string>& warnings);

}  // namespace karush::cli
