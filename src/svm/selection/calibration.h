#pragma once

// Sigmoids, fitted to decision values that were each made without their own row's fold (Platt,
// 1999). Rows count by their sample weights alone: class weights are costs, not frequencies.

#include <span>

#include "base/thread_pool.h"
#include "svm/model/model_data.h"
#include "svm/selection/folds.h"

namespace karush {

inline constexpr std::size_t kCalibrationFolds = 5;

/// For a kernel machine. Each fold's solve starts from the whole task's solution.
Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const FoldSolver& solver, const SvmOptions& options);

/// For every machine of a `linear_svc` model that is otherwise complete.
void calibrate_linear(ModelData& model, const TrainingSet& set, ThreadPool& pool);

}  // namespace karush
