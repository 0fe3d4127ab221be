#pragma once

// Hashed features and words leave most columns empty, and these cost nothing once left out.

#include <cstdint>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"

namespace karush {

/// The columns in which some row is not zero, in rising order. The search may end once it has
/// found `enough`.
std::vector<Index> used_columns(const MatrixView& matrix, std::size_t enough = SIZE_MAX);

/// The rows with each column numbered by its index in `columns`, which must hold all they use.
SparseMatrix narrowed(SparseMatrix rows, std::span<const Index> columns);

}  // namespace karush
