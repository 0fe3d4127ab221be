#include "karush/tuning.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "base/text.h"
#include "karush/error.h"
#include "karush/svm.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/task.h"
#include "svm/selection/folds.h"
#include "svm/selection/held_out.h"
#include "svm/train/kernel_space.h"

namespace karush {
namespace {

/// The metrics of the predictions for a split's test rows.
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

/// Each metric's mean of `scores[split][metric]`, over the splits on which it is defined.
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

std::vector<double> sorted_axis(std::vector<double> values, std::string_view name,
                                bool may_be_zero = false) {
  for (const double value : values) {
    require((value > 0 || (may_be_zero && value == 0)) && std::isfinite(value),
            "each {} must be finite and {}, not {}", name,
            may_be_zero ? "0 or more" : "more than 0", value);
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<double> costs_to_try(const Grid& grid, const SvmOptions& options) {
  if (!grid.Cs.empty()) return sorted_axis(grid.Cs, "C");
  if (is_linear_formulation(options)) return {0.001, 0.01, 0.1, 1, 10, 100};
  return {0.1, 1, 10, 100, 1000};
}

std::vector<double> epsilons_to_try(const Grid& grid, const SvmOptions& options) {
  if (grid.epsilons.empty()) return {options.epsilon};
  require(is_regressor(options), "{} has no epsilon to search", to_string(options.formulation));
  return sorted_axis(grid.epsilons, "epsilon", true);
}

std::vector<double> gammas_to_try(const Grid& grid, const SvmOptions& options,
                                  const TrainingSet& set, ThreadPool& pool) {
  if (!has_gamma(options.kernel)) {
    require(grid.gammas.empty(), "the {} kernel has no gamma to search",
            to_string(options.kernel.type));
    return {kNaN};
  }
  if (!grid.gammas.empty()) return sorted_axis(grid.gammas, "gamma");
  const double gamma = with_gamma(options, set, pool).kernel.gamma.value_or(1);
  return sorted_axis({gamma / 16, gamma / 4, gamma, gamma * 4, gamma * 16}, "gamma");
}

std::vector<Metric> metrics_to_record(const Grid& grid, const SvmOptions& options) {
  if (grid.metrics.empty()) return {is_regressor(options) ? Metric::r2 : Metric::accuracy};
  for (const Metric metric : grid.metrics) parse_metric(to_string(metric), options);
  return grid.metrics;
}

SvmOptions options_at(const Trial& trial, SvmOptions options) {
  options.C = trial.C;
  options.epsilon = trial.epsilon;
  if (has_gamma(options.kernel)) options.kernel.gamma = trial.gamma;
  return options;
}

/// Scores the trials of one γ, whose options are the plan's path.
void score_path(std::span<Trial* const> trials, const TrainingSet& set, const HeldOutPlan& plan,
                const Grid& grid, ThreadPool& pool) {
  const std::vector<Metric> metrics = metrics_to_record(grid, plan.path[0]);
  std::vector<std::vector<std::vector<Score>>> scores(trials.size());
  predict_held_out(set, plan, pool, [&](std::size_t s, std::size_t step, const Predictions& made) {
    if (!grid.scorer) scores[step].push_back(score_split(set, plan.splits[s], made, metrics));
    trials[step]->scores.push_back(grid.scorer ? grid.scorer(plan.path[step], plan.splits[s], made)
                                               : scores[step].back()[0].value);
  });
  if (pool.monitor().stopped()) throw Error("the search was stopped before it was over");
  for (std::size_t step = 0; step < trials.size(); ++step) {
    Trial& trial = *trials[step];
    if (!grid.scorer) trial.means = mean_scores(scores[step]);
    const double sum = std::accumulate(trial.scores.begin(), trial.scores.end(), 0.0);
    trial.mean_score =
        grid.scorer ? sum / static_cast<double>(trial.scores.size()) : trial.means[0].value;
  }
}

std::vector<Trial> search(const Dataset& data, SvmOptions options, const Grid& grid,
                          const Control& control) {
  const FormulationTraits& traits = traits_of(options.formulation);
  require(traits.has_C && !traits.has_nu,
          "tuning searches C for svc, svr, linear_svc and linear_svr, not for {}", traits.name);
  const std::vector<double> costs = costs_to_try(grid, options);
  const std::vector<double> epsilons = epsilons_to_try(grid, options);
  options.C = costs.back();
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  const std::vector<double> gammas = gammas_to_try(grid, options, set, pool);
  const std::vector<Split> splits = checked_splits(
      grid.splits.empty() ? make_splits(data, options, grid.folds) : grid.splits, set);

  std::vector<Trial> trials(costs.size() * epsilons.size() * gammas.size());
  for (std::size_t g = 0; g < gammas.size(); ++g) {
    std::vector<Trial*> on_path;
    std::vector<SvmOptions> path;
    for (std::size_t e = 0; e < epsilons.size(); ++e) {
      for (std::size_t c = 0; c < costs.size(); ++c) {
        Trial& trial = trials[(c * epsilons.size() + e) * gammas.size() + g];
        trial = {.C = costs[c], .gamma = gammas[g], .scores = {}, .epsilon = epsilons[e]};
        on_path.push_back(&trial);
        path.push_back(options_at(trial, options));
      }
    }
    const HeldOutPlan plan{
        .path = path, .splits = splits, .preprocess = grid.preprocess, .rough = true};
    pool.monitor().expect_problems(gammas.size() * count_problems(set, plan));
    score_path(on_path, set, plan, grid, pool);
  }
  return trials;
}

std::size_t best_of(const std::vector<Trial>& trials) {
  const std::vector<Score>& means = trials[0].means;
  const double sign = !means.empty() && is_loss(means[0].metric) ? -1 : 1;
  const auto best = std::ranges::max_element(trials, {}, [&](const Trial& trial) {
    return std::pair(!std::isnan(trial.mean_score), sign * trial.mean_score);
  });
  require(!std::isnan(best->mean_score),
          "no point of the grid has a mean score; a split's test rows may lack a class");
  return best - trials.begin();
}

}  // namespace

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

Tuning tune(const Dataset& data, const SvmOptions& options, const Grid& grid,
            const Control& control) {
  std::vector<Trial> trials = search(data, options, grid, control);
  const std::size_t best = best_of(trials);
  const SvmOptions chosen = options_at(trials[best], options);
  return {.trials = std::move(trials), .best = best, .model = train(data, chosen, control)};
}

}  // namespace karush
