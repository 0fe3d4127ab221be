#pragma once

#include "base/thread_pool.h"
#include "svm/train/solution.h"

namespace karush {

/// `solve_task` for a Gram matrix that has `linear_points`.
///
/// Decomposition is the fastest method on a well-conditioned problem, and slows without limit as C
/// or a column's unit grows. So it gets about as much time as the interior-point method would
/// need, and that method takes over if it was not enough. A hard margin has an exact method.
Solution solve_linear_kernel(const Task& task, const Gram& gram, const SvmOptions& options,
                             const DualPoint& start, ThreadPool& pool, Pass precision);

}  // namespace karush
