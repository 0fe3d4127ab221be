#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/task.h"
#include "svm/train/plan.h"
#include "svm/train/solve_task.h"

namespace karush {

/// A fold for each row. Each class is shuffled and spread evenly, the same way on any platform.
/// Rows of no weight get `kNoIndex`.
std::vector<Index> assign_folds(const TrainingSet& set, std::size_t folds, std::uint64_t seed);

/// For each fold that has rows: those to test on, and the other folds' to train on.
std::vector<Split> splits_of(std::span<const Index> fold_of, std::size_t folds);

/// The splits without their test rows of weight 0. Throws `InputError` for one that is unusable.
std::vector<Split> checked_splits(std::span<const Split> splits, const TrainingSet& set);

/// A split's training rows, as the whole set `reweighted` so that all other rows have weight 0.
TrainingSet training_part(const TrainingSet& whole, const Split& split, const SvmOptions& options);

/// Runs `work(fold)` for each of `count` folds, until the call is stopped. Folds run in
/// parallel, with one thread each. If there are many `rows` and few folds, the remainder that would
/// leave threads idle runs in turn, each with the whole pool.
void for_each_fold(std::size_t count, std::size_t rows, ThreadPool& pool,
                   const std::function<void(std::size_t)>& work);

/// Solves tasks that have some of one machine's rows, for their decision values on the others.
/// They share one cache of kernel values. No certificate rests on them, so their gradients are
/// reconstructed in float32 wherever its rounding stays within half the tolerance.
class FoldSolver {
 public:
  /// `whole` has all the rows. `solves` is how many tasks will be solved from far away, for which
  /// it may pay to compute every kernel value first. `given` is any cache that `gram` has already.
  /// The Gram matrix and the pool must outlive this.
  FoldSolver(const Task& whole, const Gram& gram, const SvmOptions& options, ThreadPool& pool,
             std::size_t solves = 0, const CachePolicy& given = {});

  /// Runs `work(fold)` for each fold: side by side, unless they share a cache that fills as they
  /// go.
  void for_each(std::size_t folds, const std::function<void(std::size_t)>& work) const;

  /// Whether the call was stopped, so that solutions and values may be unfinished.
  [[nodiscard]] bool stopped() const { return pool_.monitor().stopped(); }

  /// A point of the task, as one of its part with these variables.
  [[nodiscard]] DualPoint without_others(const Task& task, const DualPoint& point,
                                         std::span<const Index> variables) const;

  [[nodiscard]] Solution solve(const Task& task, const SvmOptions& options, DualPoint start,
                               Guess guess) const;

  /// The solution's decision values at these rows of the Gram matrix.
  [[nodiscard]] std::vector<double> decision_values(const Task& task, const Solution& solution,
                                                    const SvmOptions& options,
                                                    std::span<const Index> points) const;

 private:
  [[nodiscard]] const Gram& gram() const { return cache_ ? *cache_ : gram_; }
  /// An empty `beta` stands for every variable at its bound.
  [[nodiscard]] Pass precision_for(const Task& task, std::span<const double> beta,
                                   double tolerance) const;

  const Gram& gram_;
  ThreadPool& pool_;
  std::vector<Index> points_;
  /// The plan of the whole task, whose cache and limits all the folds share.
  Plan shared_;
  std::unique_ptr<Gram> cache_;
  /// The measured error of one kernel value in a float32 pass.
  double float32_error_ = 0;
};

/// The decision value at a row whose output f is known.
double decision_value(const Solution& solution, double output, const SvmOptions& options);

/// `loosest`, but that share of the decision values' spread where it is less than 1, as it is with
/// a small C or small targets. Never less than `options.tol`.
double rough_tolerance(double loosest, const Solution& solution, const SvmOptions& options);

}  // namespace karush
