#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/certificate.h"
#include "karush/model.h"
#include "kernel/gram/gram.h"
#include "problem/dual.h"
#include "svm/formulations/formulation.h"
#include "svm/train/plan.h"

namespace karush {

/// The result of solving a task.
struct Solution {
  DualPoint point;
  PerGroup biases{};
  /// Why it ended, if the point turns out not to be optimal.
  Status ending = Status::precision_limit;
  std::int64_t steps = 0;
  /// Empty, or the proof that a hard margin does not exist: a weight for each variable, such that
  /// each class's sum to 1 and their weighted means coincide.
  std::vector<double> witness{};
  /// A linear kernel's w, from which the outputs come. It can be more accurate than Σ βx.
  std::optional<LinearFunction> normal{};
  /// Whether the plan's rescue took over.
  bool was_rescued = false;
  /// Whether a stop came after the point was optimal, and before the work on it was over.
  bool is_unfinished = false;
};

/// The tolerance in the dual's own units. It is tighter than `tol` where the decision values are
/// small by construction, so that `tol` always means a share of the margin.
double dual_tolerance(const Task& task, const PerGroup& biases, const SvmOptions& options);

Certificate certify(const Task& task, const Solution& solution, const SvmOptions& options);

/// No rounding error is taken to be more than this many times its estimate.
inline constexpr double kRoundingSafety = 1000;

/// Whether the solution would be optimal if its rounding errors were `factor` times their estimate.
/// A negative factor subtracts them from the violation.
bool is_optimal_under(double factor, const Task& task, Solution solution,
                      const SvmOptions& options);

/// A tolerance that depends on the solution is at least halved for each attempt, and at most set to
/// the violation over `kMostTightening`.
inline constexpr double kMostTightening = 100;
inline constexpr int kMostTolerances = 300;

/// Solves a task by the plan, from a point near `start`, which may lack its outputs, or be empty.
/// `precision` is that of the gradient's reconstructions; a certificate requires the default.
Solution solve_task(const Task& task, const Gram& gram, const SvmOptions& options, const Plan& plan,
                    const DualPoint& start, ThreadPool& pool,
                    Pass precision = Pass::reconstruction);

/// The point at β, with outputs computed from zero.
DualPoint evaluate(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool);

/// Throws `NotSeparableError` for the witness.
[[noreturn]] void refuse_inseparable(const Task& task, std::span<const double> witness,
                                     const Machine& machine, const TrainingSet& set);

}  // namespace karush
