#pragma once

// Hashed features and words leave most columns empty, and these cost nothing once left out.

#include <span>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"

namespace karush {

/// The columns in which some row is not zero, in rising order.
std::vector<Index> used_columns(const MatrixView& matrix);

/// The rows with each column numbered by its index in `columns`, which must hold all they use.
SparseMatrix narrowed(SparseMatrix rows, std::span<const Index> columns);

}  // namespace karush
