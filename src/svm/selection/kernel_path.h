#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/training_set.h"

namespace karush {

/// [split][step]: the test rows' predictions by `svc` or `svr` along a path of C and ε, with one
/// non-linear kernel. It is several times faster than a fit for each. A machine's splits and steps
/// share their kernel values, each step starts from the last one's multipliers and outputs, and the
/// solutions are rough. They are missing if the call is stopped.
std::vector<std::vector<Predictions>> follow_kernel_path(const TrainingSet& set,
                                                         std::span<const Split> splits,
                                                         std::span<const SvmOptions> path,
                                                         ThreadPool& pool);

}  // namespace karush
