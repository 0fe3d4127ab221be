#pragma once

#include <optional>

#include "svm/train/solution.h"

namespace karush {

/// The interior-point method requires this.
bool has_finite_bounds(const Dual& dual);

struct LowRankStart {
  std::vector<double> beta;
  std::int64_t steps = 0;
};

/// A point near the optimum, by an interior-point method on a factor K = LLᵀ that is exact but for
/// rounding (Fine and Scheinberg, 2001). Empty if a bound is infinite, if K is indefinite, or if
/// its rank makes that cost more than `budget` two-variable steps.
std::optional<LowRankStart> find_low_rank_start(const Task& task, const Gram& gram,
                                                const SvmOptions& options, std::int64_t budget,
                                                ThreadPool& pool);

}  // namespace karush
