#pragma once

#include "base/thread_pool.h"
#include "solvers/decomposition/solver.h"
#include "svm/train/solution.h"

namespace karush {

/// Bounds a loop that at least halves its tolerance each time, and usually divides it by 100.
inline constexpr int kMostTolerances = 300;

SolverLimits limits_of(const SvmOptions& options);

/// Solves a task from a point near `start`, which may lack its outputs, or be empty. `precision` is
/// that of the gradient's reconstructions; a certificate requires the default.
Solution solve_task(const Task& task, const Gram& gram, const SvmOptions& options,
                    const DualPoint& start, ThreadPool& pool,
                    Pass precision = Pass::reconstruction);

/// The point at β, with outputs computed from zero.
DualPoint evaluate(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool);

/// `solve_task`'s method for any kernel.
Solution solve_by_decomposition(const Task& task, const Gram& gram, const SvmOptions& options,
                                const DualPoint& start, ThreadPool& pool, Pass precision);

}  // namespace karush
