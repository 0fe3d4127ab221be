#pragma once

#include <span>
#include <vector>

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "karush/matrix.h"

namespace karush {

/// Equal rows have equal kernel values, so the solver needs only one of each.
struct DistinctRows {
  /// The first row that holds each distinct point, in rising order.
  std::vector<Index> first;
  /// For each row of the matrix, its index in `first`, or `kNoIndex` if its weight is 0.
  std::vector<Index> point_of;
};

/// Reads, and so checks, every row. Requires one weight for each.
DistinctRows find_distinct_rows(const MatrixView& matrix, std::span<const double> weights,
                                ThreadPool& pool);

}  // namespace karush
