#pragma once

// From a cell of free text to its features.

#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/table.h"

namespace karush {

/// The cell's words, folded, by the layout's `alphabet` and `folding`. None for an empty cell.
std::vector<std::string> words_of(std::string_view content, const TableLayout& layout);

/// Those words, and then each pair of neighbours.
std::vector<std::string> terms_in(std::string_view content, const TableLayout& layout);

/// The term's index, or `kNoIndex`.
Index find_term(const TextTerms& terms, std::string_view name);

/// Appends a cell's features to the row being built. `found` has an index, or `kNoIndex`, for each
/// of the cell's terms. `start` is the column's first feature.
void append_terms(SparseMatrix& rows, const TextTerms& terms, std::size_t start,
                  std::vector<Index> found);

}  // namespace karush
