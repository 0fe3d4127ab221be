#pragma once

#include <string>
#include <vector>

#include "table/cell_reader.h"
#include "table/text_table.h"
#include "table/typed_table.h"

namespace karush::cli {

/// Decides the task and each column's type, and reads the cells accordingly. Rows with no target
/// are left out, as are columns of no use. `warnings` gets a sentence for each decision that loses
/// something. Throws `InputError`, with the line and the cause.
TypedTable infer_types(TextTable cells, const CellReader& reader,
                       const TableDescription& description, int threads,
                       std::vector<std::string>& warnings);

}  // namespace karush::cli
