#pragma once

#include <span>

#include "base/thread_pool.h"
#include "svm/train/solution.h"

namespace karush {

inline constexpr std::size_t kCalibrationFolds = 5;

/// Fits a machine's sigmoid to decision values that were each made without their own row's fold
/// (Platt, 1999). Each fold's solve starts from the whole solution.
Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const Gram& gram, const SvmOptions& options,
                  ThreadPool& pool);

}  // namespace karush
