#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "data/statistics.h"
#include "kernel/gram/gram.h"
#include "svm/formulations/task.h"

namespace karush {

/// As `Kernel::gamma` describes it. It makes the kernel's argument the same in any unit.
double default_gamma(const Kernel& kernel, const Moments& moments, std::size_t columns);

/// The options, with the default γ if it was unset.
SvmOptions with_gamma(SvmOptions options, const TrainingSet& set, ThreadPool& pool);

/// A training set's distinct rows, as points of a kernel's feature space.
struct KernelSpace {
  /// On the pool's device. Requires that γ is set. `portable` is as in `GramUse`.
  KernelSpace(const TrainingSet& set, const SvmOptions& options, ThreadPool& pool,
              bool portable = false);

  DistinctRows points;
  /// Its rows are the points.
  std::unique_ptr<Gram> gram;
  /// Whether the kernel is known not to be convex: by its formula, or by its given values.
  bool is_indefinite;
};

}  // namespace karush
