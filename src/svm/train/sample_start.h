#pragma once

#include <optional>

#include "svm/train/solution.h"

namespace karush {

/// A start for a task with very many rows, few of which will be support vectors. Otherwise empty.
///
/// From 0, each round updates every row until nearly all support vectors are found. Here a fit to a
/// sample of the rows shows which rows are near the margin, and the task is solved on those alone.
/// The solve that follows still checks every row.
std::optional<Solution> find_sample_start(const Task& task, const Gram& gram,
                                          const SvmOptions& options, ThreadPool& pool);

}  // namespace karush
