#pragma once

// What every search does with a point of its grid.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/tuning.h"
#include "svm/formulations/task.h"

namespace karush {

/// One model's scores, as its splits' predictions come in. Those of many targets are means over
/// them. The set must outlive it.
class ScoreSheet {
 public:
  ScoreSheet(const TrainingSet& set, std::vector<Metric> metrics, const Scoring& scoring)
      : set_(&set), metrics_(std::move(metrics)), scoring_(scoring) {
    for (std::size_t t = 0; t < set.data.targets; ++t) pooled_.push_back(blank_evaluation(t));
  }

  /// Returns the first metric's score on this split.
  double add(const Split& split, const Predictions& predictions);

  /// Each metric's mean over the splits on which it is defined, or its pooled score.
  [[nodiscard]] std::vector<Score> totals() const;

 private:
  [[nodiscard]] Evaluation blank_evaluation(std::size_t target) const;
  [[nodiscard]] std::vector<Score> scores_of(const Evaluation& evaluation) const;

  const TrainingSet* set_;
  std::vector<Metric> metrics_;
  Scoring scoring_;
  /// For each split and each of its targets, the metrics.
  std::vector<std::vector<Score>> scores_;
  /// For each target.
  std::vector<Evaluation> pooled_;
};

/// The values of one parameter, in rising order.
struct Axis {
  std::vector<double> values;
  /// The ratio of neighbouring values if they are the default ones, and otherwise 0.
  double step = 0;
};

/// C, ε and γ. Throws `InputError` for options that cannot be searched, or a value out of range.
std::array<Axis, 3> axes_of(const Grid& grid, const SvmOptions& options, const Dataset& data,
                            ThreadPool& pool);

SvmOptions options_at(const Trial& trial, SvmOptions options);

/// Scores the trials, which must be in order of C, on each split, and calls `after_fits` with the
/// number of models done since its last call. Returns early if the call is stopped.
void score_trials(std::span<Trial> trials, const ModelFamily& family, const TrainingSet& set,
                  std::span<const Split> splits, const Grid& grid, ThreadPool& pool,
                  const std::function<void(std::size_t)>& after_fits);

/// Lower is better, and 0 is perfect for a built-in metric. Infinite for a trial with no score.
double error_of(const Trial& trial);

}  // namespace karush
