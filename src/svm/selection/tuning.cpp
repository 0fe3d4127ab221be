#include "karush/tuning.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/text.h"
#include "karush/error.h"
#include "karush/svm.h"
#include "svm/formulations/formulation.h"
#include "svm/selection/folds.h"
#include "svm/selection/halving.h"
#include "svm/selection/held_out.h"
#include "svm/selection/trials.h"

namespace karush {
namespace {

constexpr const char* kSearchStopped = "the search was stopped before it was over";

SearchResult search_whole_grid(const Dataset& data, const SvmOptions& options, const Grid& grid,
                               const Control& control) {
  ThreadPool pool(control);
  const auto [costs, epsilons, gammas] = axes_of(grid, options, data, pool);
  const TrainingSet set(data, options);
  const std::vector<Split> splits = checked_splits(
      grid.splits.empty() ? make_splits(data, options, grid.folds) : grid.splits, set);
  std::vector<Trial> trials;
  for (const double cost : costs.values) {
    for (const double epsilon : epsilons.values) {
      for (const double gamma : gammas.values)
        trials.push_back({.C = cost, .gamma = gamma, .scores = {}, .epsilon = epsilon});
    }
  }
  pool.monitor().expect_problems(trials.size() *
                                 count_problems(set, {.path = {&options, 1}, .splits = splits}));
  score_trials(trials, {options, grid.preprocess}, set, splits, grid, pool, [](std::size_t) {});
  if (pool.monitor().stopped()) throw Error(kSearchStopped);
  const auto best = std::ranges::min_element(trials, {}, error_of);
  return {.trials = trials,
          .best = static_cast<std::size_t>(best - trials.begin()),
          .options = options_at(*best, options),
          .scores = best->means};
}

}  // namespace

CrossValidation cross_validate(const Dataset& data, const SvmOptions& options,
                               std::span<const Split> splits, const Preprocessor& preprocess,
                               const Control& control, const Scoring& scoring) {
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  const std::vector<Split> checked = checked_splits(splits, set);
  const HeldOutPlan plan{.path = {&options, 1}, .splits = checked, .preprocess = preprocess};
  pool.monitor().expect_problems(count_problems(set, plan));
  std::vector<double> labels(data.rows.rows() * data.targets, kNaN);
  ScoreSheet sheet(set, metrics_for(options), scoring);
  predict_held_out(set, plan, pool,
                   [&](std::size_t s, std::size_t, const Predictions& predictions) {
                     const std::vector<Index>& test = checked[s].test;
                     for (std::size_t i = 0; i < test.size(); ++i)
                       std::copy_n(&predictions.labels[i * data.targets], data.targets,
                                   &labels[test[i] * data.targets]);
                     sheet.add(checked[s], predictions);
                   });
  if (pool.monitor().stopped()) throw Error("the cross-validation was stopped before it was over");
  return {.predictions = std::move(labels), .scores = sheet.totals()};
}

SearchResult search(const Dataset& data, const SvmOptions& options, const Grid& grid,
                    const Control& control) {
  require(grid.adaptive || !grid.linear, "only an adaptive search tries a linear model too");
  SvmOptions searched = options;
  searched.C = SvmOptions{}.C;
  SearchResult result =
      (grid.adaptive ? search_by_halving : search_whole_grid)(data, searched, grid, control);
  const bool has_score =
      !result.trials.empty() && !std::isnan(result.trials[result.best].mean_score);
  if (!has_score && result.status != Status::optimal)
    return {.trials = {}, .options = options, .status = result.status};
  require(has_score, "no point of the grid has a mean score; a split's test rows may lack a class");
  return result;
}

Tuning tune(const Dataset& data, const SvmOptions& options, const Grid& grid,
            const Control& control) {
  SearchResult result = search(data, options, grid, control);
  if (result.status != Status::optimal) throw Error(kSearchStopped);
  return {.trials = std::move(result.trials),
          .best = result.best,
          .model = train(data, result.options, control)};
}

}  // namespace karush
