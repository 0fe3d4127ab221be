#pragma once

// Interior-point methods, for tasks on which two-variable steps converge slowly.

#include <optional>

#include "svm/train/linear_features.h"

namespace karush {

/// A linear hard margin, as the QP of minimising ½‖w‖² subject to y(w·x + b) ≥ 1. Its multipliers
/// are α, and its proof of infeasibility is the witness. `solution` is the best one so far.
Solution rescue_as_qp(Solution solution, const LinearFeatures& features, std::int64_t max_steps,
                      ThreadPool& pool);

/// A dual with finite bounds, on a linear kernel's own rows. Gives the first polished iterate that
/// is optimal, or else the best one.
Solution rescue_on_columns(const Task& task, const LinearFeatures& features,
                           const SvmOptions& options, std::int64_t max_steps, ThreadPool& pool);

/// The same on a factor K = XXᵀ that is exact but for rounding (Fine and Scheinberg, 2001). Empty
/// if the matrix is indefinite or has a higher rank than `max_rank`.
std::optional<Solution> rescue_on_factor(const Task& task, const Gram& gram,
                                         const SvmOptions& options, std::size_t max_rank,
                                         std::int64_t max_steps, ThreadPool& pool);

}  // namespace karush
