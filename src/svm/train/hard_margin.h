#pragma once

#include <span>

#include "base/thread_pool.h"
#include "svm/train/solution.h"

namespace karush {

/// One point with both labels is a witness under any kernel. Empty if there is none.
std::vector<double> find_contradiction(const Dual& dual);

/// The hard-margin dual is unbounded if the classes cannot be separated. The nearest points of
/// their convex hulls are the same problem rescaled, and always exist (Bennett and Bredensteiner,
/// 2000): at a distance δ, α is 2/δ² times their weights, and δ = 0 is the witness.
Solution solve_hard_margin(const Task& task, const Gram& gram, const SvmOptions& options,
                           DualPoint start, ThreadPool& pool);

/// Throws `NotSeparableError` for the witness.
[[noreturn]] void refuse_inseparable(const Task& task, std::span<const double> witness,
                                     const Machine& machine, const TrainingSet& set);

}  // namespace karush
