#pragma once

#include "base/thread_pool.h"
#include "data/row_products.h"
#include "svm/formulations/task.h"

namespace karush {

/// Whether this is a soft margin or an ε-SVR with a linear kernel, on tall rows. Two-variable steps
/// converge ever more slowly there as C grows, and Newton steps on w do not.
bool suits_linear_start(const TrainingSet& set, const SvmOptions& options);

/// A point next to the task's optimum, from the linear solver.
DualPoint find_linear_start(const Task& task, const RowProducts& data, const SvmOptions& options,
                            ThreadPool& pool);

}  // namespace karush
