#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "svm/train/solution.h"

namespace karush {

/// Solves tasks that have some of one machine's rows, for their decision values on the others.
/// They share one cache of kernel values. No certificate rests on them, so their gradients are
/// reconstructed in float32 wherever its rounding stays within half the tolerance.
class FoldSolver {
 public:
  /// `whole` has all the rows. `solves` is how many tasks will be solved from far away, for which
  /// it may pay to compute every kernel value first. The Gram matrix and the pool must outlive
  /// this.
  FoldSolver(const Task& whole, const Gram& gram, const SvmOptions& options, ThreadPool& pool,
             std::size_t solves = 0);

  /// Runs `work(fold)` for each fold: side by side, unless they share a cache that fills as they
  /// go.
  void for_each(std::size_t folds, const std::function<void(std::size_t)>& work) const;

  /// Whether the call was stopped, so that solutions and values may be unfinished.
  [[nodiscard]] bool stopped() const { return pool_.monitor().stopped(); }

  [[nodiscard]] Solution solve(const Task& task, const SvmOptions& options, DualPoint start) const;

  /// The solution's decision values at these rows of the Gram matrix.
  [[nodiscard]] std::vector<double> decision_values(const Task& task, const Solution& solution,
                                                    const SvmOptions& options,
                                                    std::span<const Index> points) const;

 private:
  [[nodiscard]] const Gram& gram() const {
    if (table_) return *table_;
    return cache_ ? *cache_ : gram_;
  }
  /// An empty `beta` stands for every variable at its bound.
  [[nodiscard]] Pass precision_for(const Task& task, std::span<const double> beta,
                                   double tolerance) const;

  const Gram& gram_;
  ThreadPool& pool_;
  std::vector<Index> points_;
  /// At most one of these is set.
  std::unique_ptr<Gram> table_;
  std::unique_ptr<Gram> cache_;
  /// The measured error of one kernel value in a float32 pass.
  double float32_error_;
};

/// The decision value at a row whose output f is known.
double decision_value(const Solution& solution, double output, const SvmOptions& options);

/// `loosest`, but that share of the decision values' spread where it is less than 1, as it is with
/// a small C or small targets. Never less than `options.tol`.
double rough_tolerance(double loosest, const Solution& solution, const SvmOptions& options);

}  // namespace karush
