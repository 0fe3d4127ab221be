#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "svm/train/solution.h"

namespace karush {

/// Whether this is a linear hard margin on rows narrow enough for the method below.
bool suits_linear_hard_margin(const MatrixView& rows, const SvmOptions& options);

/// The hard margin, exact however badly the columns are scaled. The solution has its own `normal`,
/// because Σ βx would lose digits that w has.
Solution solve_linear_hard_margin(const Task& task, const MatrixView& rows,
                                  const SvmOptions& options, ThreadPool& pool);

/// A solution with the given β and w, and no bias yet. Its outputs are w·(x − x₀), where x₀ is the
/// task's first row.
Solution count_with_normal(const Task& task, const MatrixView& rows, std::vector<double> beta,
                           std::span<const double> w);

}  // namespace karush
