#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "karush/certificate.h"
#include "karush/model.h"
#include "kernel/gram/gram.h"
#include "problem/dual.h"
#include "svm/formulations/formulation.h"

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
  /// Whether a stop came after the point was optimal, and before the work on it was over.
  bool is_unfinished = false;
};

/// The tolerance in the dual's own units. It is tighter than `tol` where the decision values are
/// small by construction, so that `tol` always means a share of the margin.
double dual_tolerance(const Task& task, const PerGroup& biases, const SvmOptions& options);

Certificate certify(const Task& task, const Solution& solution, const SvmOptions& options);

/// Whether the solution would be optimal if its rounding errors were `factor` times their estimate.
/// A negative factor subtracts them from the violation.
bool is_optimal_under(double factor, const Task& task, Solution solution,
                      const SvmOptions& options);

}  // namespace karush
