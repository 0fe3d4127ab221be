#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/training_set.h"

namespace karush {

/// A fold for each row. Each class is shuffled and spread evenly, the same way on any platform.
/// Rows of no weight get `kNoIndex`.
std::vector<Index> assign_folds(const TrainingSet& set, std::size_t folds, std::uint64_t seed);

/// For each fold that has rows: those to test on, and the other folds' to train on.
std::vector<Split> splits_of(std::span<const Index> fold_of, std::size_t folds);

/// The splits without their test rows of weight 0. Throws `InputError` for one that is unusable.
std::vector<Split> checked_splits(std::span<const Split> splits, const TrainingSet& set);

/// A split's training rows, as a set in which all other rows have weight 0. It has the whole set's
/// classes, of which only one may have weight, and balances them by its own rows.
class TrainingPart {
 public:
  TrainingPart(const TrainingSet& whole, const Split& split, const SvmOptions& options);
  TrainingPart(const TrainingPart&) = delete;
  TrainingPart& operator=(const TrainingPart&) = delete;

  [[nodiscard]] const TrainingSet& set() const { return set_; }
  [[nodiscard]] bool has_one_class() const;

 private:
  std::vector<double> weights_;
  TrainingSet set_;
};

/// Runs `work(fold, threads)` for each of `count` folds, until the call is stopped. Folds run in
/// parallel, with one thread each. If there are many `rows` and few folds, the remainder that would
/// leave threads idle runs in turn, each with the whole pool.
void for_each_fold(std::size_t count, std::size_t rows, ThreadPool& pool,
                   const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace karush
