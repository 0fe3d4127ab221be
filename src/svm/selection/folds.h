#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "svm/formulations/task.h"

namespace karush {

/// A fold for each row. Each class is shuffled and dealt round, the same way on any platform.
/// Rows of no weight get `kNoIndex`.
std::vector<Index> deal_folds(const TrainingSet& set, std::size_t folds, std::uint64_t seed);

/// The task with the variables of the rows that are not `kept` fixed at 0. Its variables are still
/// the whole task's, so a point of one is a start for the other. Empty if a class has no rows left.
std::optional<Task> keep_rows(Task task, const std::function<bool(Index)>& kept);

}  // namespace karush
