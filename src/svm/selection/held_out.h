#pragma once

#include <functional>
#include <span>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/task.h"
#include "svm/model/model_data.h"

namespace karush {

/// Models to train on each split.
struct HeldOutPlan {
  /// They differ only in C and ε. Each starts from the solution before it.
  std::span<const SvmOptions> path;
  /// As from `checked_splits`.
  std::span<const Split> splits;
  Preprocessor preprocess{};
  /// Whether the models are only compared, so that kernel machines may be solved roughly.
  bool rough = false;
  /// Null, or a linear formulation's model for each split's first fit to start from.
  const ModelData* start = nullptr;
};

/// Takes the index of a split, a step of the path, and the predictions for the split's test rows.
using UsePredictions = std::function<void(std::size_t, std::size_t, const Predictions&)>;

/// Trains each model on each split, and calls `use` on the calling thread. Returns early if the
/// call is stopped.
void predict_held_out(const TrainingSet& set, const HeldOutPlan& plan, ThreadPool& pool,
                      const UsePredictions& use);

/// How many times that calls `Monitor::finish_problem`.
std::size_t count_problems(const TrainingSet& set, const HeldOutPlan& plan);

}  // namespace karush
