#include "svm/selection/trials.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/selection/held_out.h"
#include "svm/train/kernel_space.h"

namespace karush {
namespace {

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

Axis costs_to_try(const Grid& grid, const SvmOptions& options) {
  if (!grid.Cs.empty()) return {sorted_axis(grid.Cs, "C")};
  if (is_linear_formulation(options)) return {{0.001, 0.01, 0.1, 1, 10, 100}, 10};
  return {{0.1, 1, 10, 100, 1000}, 10};
}

Axis epsilons_to_try(const Grid& grid, const SvmOptions& options) {
  if (grid.epsilons.empty()) return {std::vector{options.epsilon}};
  require(is_regressor(options), "{} has no epsilon to search", to_string(options.formulation));
  return {sorted_axis(grid.epsilons, "epsilon", true)};
}

Axis gammas_to_try(const Grid& grid, const SvmOptions& options, const Dataset& data,
                   ThreadPool& pool) {
  if (!has_gamma(options.kernel)) {
    require(grid.gammas.empty(), "the {} kernel has no gamma to search",
            to_string(options.kernel.type));
    return {std::vector{kNaN}};
  }
  if (!grid.gammas.empty()) return {sorted_axis(grid.gammas, "gamma")};
  const double gamma =
      with_gamma(options, TrainingSet(data, options), pool).kernel.gamma.value_or(1);
  return {sorted_axis({gamma / 16, gamma / 4, gamma, gamma * 4, gamma * 16}, "gamma"), 4};
}

std::vector<Metric> metrics_to_record(const Grid& grid, const SvmOptions& options) {
  if (grid.metrics.empty()) return {is_regressor(options) ? Metric::r2 : Metric::accuracy};
  for (const Metric metric : grid.metrics) parse_metric(to_string(metric), options);
  return grid.metrics;
}

/// For each γ, the indices of its trials, by ε and then by C.
std::map<double, std::vector<Index>> paths_among(std::span<const Trial> trials) {
  std::vector<Index> order = all_indices(trials.size());
  std::ranges::stable_sort(order, {}, [&](Index t) { return trials[t].epsilon; });
  std::map<double, std::vector<Index>> paths;
  for (const Index t : order) paths[std::fmax(trials[t].gamma, 0)].push_back(t);
  return paths;
}

Predictions predictions_of_target(const Predictions& all, std::size_t target, std::size_t targets) {
  Predictions own;
  for (const auto part :
       {&Predictions::labels, &Predictions::class_scores, &Predictions::probabilities}) {
    const std::size_t width = (all.*part).size() / all.labels.size();
    for (std::size_t i = target; i < all.labels.size(); i += targets)
      std::copy_n((all.*part).data() + i * width, width, std::back_inserter(own.*part));
  }
  return own;
}

/// Each metric's mean over the lists in which it is defined.
std::vector<Score> mean_scores(std::span<const Metric> metrics,
                               std::span<const std::vector<Score>> lists) {
  std::vector<Score> means;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    Score sum{.metric = metrics[i]};
    double count = 0;
    for (const std::vector<Score>& scores : lists) {
      if (std::isnan(scores[i].value)) continue;
      sum.value += scores[i].value;
      sum.baseline += scores[i].baseline;
      ++count;
    }
    means.push_back({sum.metric, sum.value / count, sum.baseline / count});
  }
  return means;
}

/// A user's scorer has no sheet.
void sum_up(Trial& trial, const ScoreSheet* sheet) {
  if (sheet != nullptr) trial.means = sheet->totals();
  const double sum = std::accumulate(trial.scores.begin(), trial.scores.end(), 0.0);
  trial.mean_score =
      sheet != nullptr ? trial.means[0].value : sum / static_cast<double>(trial.scores.size());
}

}  // namespace

Evaluation ScoreSheet::blank_evaluation(std::size_t target) const {
  const TrainingSet& set = set_->of(target);
  // A one-class model has no classes, and predicts ±1.
  const bool one_class = set.classes.empty() && metrics_[0] == Metric::accuracy;
  return Evaluation(one_class ? std::vector{-1.0, 1.0} : set.classes, set.class_weights);
}

std::vector<Score> ScoreSheet::scores_of(const Evaluation& evaluation) const {
  return mapped(metrics_, [&](Metric metric) {
    return set_->of(0).classes.size() == 2 ? evaluation.score(metric, scoring_.positive)
                                           : evaluation.score(metric);
  });
}

double ScoreSheet::add(const Split& split, const Predictions& predictions) {
  const std::size_t targets = pooled_.size();
  for (std::size_t t = 0; t < targets; ++t) {
    const TrainingSet& set = set_->of(t);
    const std::vector<double> truth = set.data.labels.empty()
                                          ? std::vector(split.test.size(), kNaN)
                                          : values_at(set.data.labels, split.test);
    const std::vector<double> weights = values_at(set.sample_weights, split.test);
    const Predictions own = predictions_of_target(predictions, t, targets);
    Evaluation evaluation = blank_evaluation(t);
    evaluation.add(truth, own, weights);
    if (scoring_.pools) pooled_[t].add(truth, own, weights);
    scores_.push_back(scores_of(evaluation));
  }
  return mean_scores(metrics_, std::span(scores_).last(targets))[0].value;
}

std::vector<Score> ScoreSheet::totals() const {
  if (!scoring_.pools) return mean_scores(metrics_, scores_);
  return mean_scores(metrics_, mapped(pooled_, [&](const auto& all) { return scores_of(all); }));
}

std::array<Axis, 3> axes_of(const Grid& grid, const SvmOptions& options, const Dataset& data,
                            ThreadPool& pool) {
  const FormulationTraits& traits = traits_of(options.formulation);
  require(traits.has_C && !traits.has_nu,
          "tuning searches C for svc, svr, linear_svc and linear_svr, not for {}", traits.name);
  check_device(pool.device(), options);
  return {costs_to_try(grid, options), epsilons_to_try(grid, options),
          gammas_to_try(grid, options, data, pool)};
}

SvmOptions options_at(const Trial& trial, SvmOptions options) {
  options.C = trial.C;
  options.epsilon = trial.epsilon;
  if (has_gamma(options.kernel)) options.kernel.gamma = trial.gamma;
  return options;
}

void score_trials(std::span<Trial> trials, const ModelFamily& family, const TrainingSet& set,
                  std::span<const Split> splits, const Grid& grid, ThreadPool& pool,
                  const std::function<void(std::size_t)>& after_fits) {
  std::vector<ScoreSheet> sheets;
  for (Trial& trial : trials) {
    sheets.emplace_back(set, metrics_to_record(grid, family.options), grid.scoring);
    trial.mean_score = kNaN;
    for (const std::vector<Index>& members : set.members) trial.rows += members.size();
  }
  // Splits share their kernel values, unless each has features of its own, which all γ then share.
  const std::size_t together = family.preprocess ? 1 : splits.size();
  for (std::size_t first = 0; first < splits.size(); first += together) {
    HeldOutPlan plan{.path = {}, .splits = splits.subspan(first, together), .rough = true};
    if (family.preprocess)
      plan.preprocess = [rows = family.preprocess(splits[first])](const Split&) { return rows; };
    for (const auto& entry : paths_among(trials)) {
      const std::vector<Index>& path = entry.second;
      const std::vector<SvmOptions> options =
          mapped(path, [&](Index t) { return options_at(trials[t], family.options); });
      plan.path = options;
      predict_held_out(set, plan, pool, [&](std::size_t s, std::size_t step, const auto& made) {
        trials[path[step]].scores.push_back(grid.scorer
                                                ? grid.scorer(options[step], plan.splits[s], made)
                                                : sheets[path[step]].add(plan.splits[s], made));
      });
      if (pool.monitor().stopped()) return;
      for (const Index t : path) sum_up(trials[t], grid.scorer ? nullptr : &sheets[t]);
      after_fits(path.size() * together);
    }
  }
}

double error_of(const Trial& trial) {
  if (std::isnan(trial.mean_score)) return kInfinity;
  if (trial.means.empty()) return -trial.mean_score;
  return is_loss(trial.means[0].metric) ? trial.mean_score : 1 - trial.mean_score;
}

}  // namespace karush
