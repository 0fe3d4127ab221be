#pragma once

#include <span>
#include <string_view>

#include "karush/table.h"
#include "table/typed_table.h"

namespace karush::cli {

// Both take a layout with all of Unicode's `folding` and `alphabet`.

/// Whether most filled cells are phrases of three words or more, too varied to be categories.
bool is_free_text(std::span<const std::string_view> cells, const TableLayout& unicode);

TermLists list_terms(std::span<const std::string_view> cells, const TableLayout& unicode);

}  // namespace karush::cli
