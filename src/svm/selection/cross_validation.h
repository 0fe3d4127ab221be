#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/training_set.h"

namespace karush {

/// scores[c][s] for each of the rising `costs` and each split, with the options' kernel.
std::vector<std::vector<double>> cross_validate(const TrainingSet& set, const SvmOptions& options,
                                                std::span<const double> costs,
                                                std::span<const Split> splits, ThreadPool& pool);

}  // namespace karush
