#pragma once

// Sigmoids, fitted to decision values that were each made without their own row's fold (Platt,
// 1999). Rows count by their sample weights alone: class weights are costs, not frequencies.

#include <span>

#include "base/thread_pool.h"
#include "svm/model/model_data.h"
#include "svm/selection/folds.h"

namespace karush {

inline constexpr std::size_t kCalibrationFolds = 5;

/// Each row's fold, if the options ask for probabilities. Each target has the folds of its own fit.
class CalibrationFolds {
 public:
  CalibrationFolds(const TrainingSet& set, const SvmOptions& options) {
    for (std::size_t t = 0; t < set.data.targets && options.probability; ++t)
      folds_.push_back(assign_folds(set.of(t), kCalibrationFolds, options.seed));
  }

  [[nodiscard]] std::span<const Index> of(std::size_t m) const { return folds_[m % folds_.size()]; }

 private:
  std::vector<std::vector<Index>> folds_;
};

/// For a kernel machine. Each fold's solve starts from the whole task's solution.
Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const FoldSolver& solver, const SvmOptions& options);

/// For every machine of a `linear_svc` model that is otherwise complete.
void calibrate_linear(ModelData& model, const TrainingSet& set, ThreadPool& pool);

}  // namespace karush
