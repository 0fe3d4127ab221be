#include "svm/selection/cross_validation.h"

#include <cmath>

#include "karush/error.h"
#include "svm/model/device.h"
#include "svm/selection/folds.h"
#include "svm/selection/held_out.h"

namespace karush {

std::vector<Score> score_split(const TrainingSet& set, const Split& split,
                               const Predictions& predictions, std::span<const Metric> metrics) {
  std::vector<double> truth;
  std::vector<double> weights;
  for (const Index row : split.test) {
    truth.push_back(set.data.labels.empty() ? kNaN : set.data.labels[row]);
    weights.push_back(set.sample_weights[row]);
  }
  // A one-class model has no classes, and predicts ±1.
  const bool one_class = set.classes.empty() && metrics[0] == Metric::accuracy;
  Evaluation evaluation(one_class ? std::vector{-1.0, 1.0} : set.classes, set.class_weights);
  evaluation.add(truth, predictions, weights);
  std::vector<Score> scores;
  for (const Metric metric : metrics) scores.push_back(evaluation.score(metric));
  return scores;
}

std::vector<Score> mean_scores(std::span<const std::vector<Score>> scores) {
  std::vector<Score> means;
  for (std::size_t i = 0; i < scores[0].size(); ++i) {
    Score sum{.metric = scores[0][i].metric};
    double count = 0;
    for (const std::vector<Score>& of_split : scores) {
      if (std::isnan(of_split[i].value)) continue;
      sum.value += of_split[i].value;
      sum.baseline += of_split[i].baseline;
      ++count;
    }
    means.push_back({sum.metric, sum.value / count, sum.baseline / count});
  }
  return means;
}

CrossValidation cross_validate(const Dataset& data, const SvmOptions& options,
                               std::span<const Split> splits, const Preprocessor& preprocess,
                               const Control& control) {
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  const std::vector<Split> checked = checked_splits(splits, set);
  const HeldOutPlan plan{.path = {&options, 1}, .splits = checked, .preprocess = preprocess};
  pool.monitor().expect_problems(count_problems(set, plan));
  std::vector<double> labels(data.rows.rows(), kNaN);
  std::vector<std::vector<Score>> scores;
  predict_held_out(
      set, plan, pool, [&](std::size_t s, std::size_t, const Predictions& predictions) {
        const std::vector<Index>& test = checked[s].test;
        for (std::size_t i = 0; i < test.size(); ++i) labels[test[i]] = predictions.labels[i];
        scores.push_back(score_split(set, checked[s], predictions, metrics_for(options)));
      });
  if (pool.monitor().stopped()) throw Error("the cross-validation was stopped before it was over");
  return {.predictions = std::move(labels), .scores = mean_scores(scores)};
}

}  // namespace karush
