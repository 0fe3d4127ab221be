#pragma once

#include <span>
#include <vector>

#include "karush/tuning.h"
#include "svm/formulations/training_set.h"

namespace karush {

/// The metrics of the predictions for a split's test rows.
std::vector<Score> score_split(const TrainingSet& set, const Split& split,
                               const Predictions& predictions, std::span<const Metric> metrics);

/// Each metric's mean of `scores[split][metric]`, over the splits on which it is defined.
std::vector<Score> mean_scores(std::span<const std::vector<Score>> scores);

}  // namespace karush
