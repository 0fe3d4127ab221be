#include "validation.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "scoreboard.h"
#include "svm/formulations/options.h"

namespace karush::cli {
namespace {

std::vector<Split> splits_for(const TrainingRows& data, std::size_t folds) {
  return make_splits(data.dataset(), data.options, folds,
                     data.table ? std::span(data.table->groups) : std::span<const Index>{});
}

Preprocessor preprocessor_for(const TrainingRows& data) {
  if (!data.table) return {};
  return [&table = *data.table, &whole = data.annotations.table.target](const Split& split) {
    const TableLayout layout = learn_layout(table, split.train);
    // The labels are already in the units that the whole table gives the target.
    return Preprocessed{.rows = encode_rows(table, layout, all_indices(table.rows())).rows,
                        .centre = (layout.target.centre - whole.centre) / whole.scale,
                        .scale = layout.target.scale / whole.scale};
  };
}

void report_mean_scores(Report& report, const TrainingRows& data, std::span<const Score> scores,
                        std::size_t folds) {
  const bool grouped = data.table && !data.table->groups.empty();
  report.add_line("held-out scores",
                  text("means of {} folds{}", folds, grouped ? " of whole groups" : ""));
  std::set<double> classes;
  if (is_classifier(data.options)) classes.insert(data.labels.begin(), data.labels.end());
  Json json = describe_scores(report, data.annotations, std::vector(classes.begin(), classes.end()),
                              scores, "  ");
  const auto is_guess = [](const Score& score) {
    return score.metric == Metric::balanced_accuracy &&
           std::abs(score.value - score.baseline) < 1e-9;
  };
  if (!data.options.balance_classes && std::ranges::any_of(scores, is_guess)) {
    report.add_line("note",
                    "its labels are no better than a guess; if a class is rare, try "
                    "--class-weight balanced, or --probability and predict --threshold");
  }
  json["folds"] = folds;
  report.add("cross_validation", json);
}

/// Plain accuracy would undo the class weights.
Metric default_metric(const SvmOptions& options) {
  if (is_regressor(options)) return Metric::r2;
  if (!options.class_weight.empty()) return Metric::weighted_accuracy;
  return options.balance_classes ? Metric::balanced_accuracy : Metric::accuracy;
}

/// The trials, with their scores in the user's units.
std::vector<Trial> in_users_units(std::vector<Trial> trials, const Annotations& annotations) {
  for (Trial& trial : trials) {
    const Metric metric = trial.means[0].metric;
    trial.mean_score = in_units(annotations, metric, trial.mean_score);
    for (double& score : trial.scores) score = in_units(annotations, metric, score);
  }
  return trials;
}

std::string grid_cell(double score, Metric metric, bool is_best) {
  const std::string number = has_units(metric) ? text("{:.6g}", score) : text("{:.4f}", score);
  return text("{:<9} ", number + (is_best ? "*" : ""));
}

/// A line for each C and ε, with a column for each γ.
void draw_grid(Report& report, std::span<const Trial> trials, const Trial& best, Metric metric) {
  const auto same_line = [](const Trial& a, const Trial& b) {
    return a.C == b.C && a.epsilon == b.epsilon;
  };
  std::string heading;
  for (const Trial& trial : trials) {
    if (same_line(trial, best) && !std::isnan(trial.gamma))
      heading += text("{:<9.3g} ", trial.gamma);
  }
  report.add_line(text("held-out {}{}", title_of(metric), heading.empty() ? "" : " by gamma"),
                  heading);
  const bool many_epsilons = trials.front().epsilon < trials.back().epsilon;
  for (auto trial = trials.begin(); trial != trials.end();) {
    const Trial& first = *trial;
    std::string line;
    for (; trial != trials.end() && same_line(*trial, first); ++trial) {
      line += grid_cell(trial->mean_score, metric, &*trial == &best);
    }
    report.add_line(
        text("  C = {:g}{}", first.C, many_epsilons ? text(", epsilon = {:g}", first.epsilon) : ""),
        line);
  }
  const auto at_edge = [&](double Trial::* axis) {
    const double low = trials.front().*axis;
    const double high = trials.back().*axis;
    return low < high && (best.*axis == low || best.*axis == high);
  };
  const bool perfect = best.mean_score == (is_loss(metric) ? 0 : 1);
  if (!perfect && (at_edge(&Trial::C) || at_edge(&Trial::gamma))) {
    report.add_line("note", text("the best is at the grid's edge; {} further",
                                 heading.empty() ? "--costs looks" : "--costs and --gammas look"));
  }
}

}  // namespace

void report_cross_validation(Report& report, const TrainingRows& data, std::size_t folds,
                             const Control& control) {
  const CrossValidation result = cross_validate(
      data.dataset(), data.options, splits_for(data, folds), preprocessor_for(data), control);
  report_mean_scores(report, data, result.scores, folds);
}

Model tune_and_report(Report& report, const TrainingRows& data, Grid grid,
                      const std::string& metric, const Control& control) {
  const Metric chosen =
      metric.empty() ? default_metric(data.options) : parse_metric(metric, data.options);
  grid.metrics = metrics_for(data.options);
  grid.metrics.insert(grid.metrics.begin(), chosen);
  grid.splits = splits_for(data, grid.folds);
  grid.preprocess = preprocessor_for(data);
  const Tuning tuning = tune(data.dataset(), data.options, grid, control);

  const std::vector<Trial> trials = in_users_units(tuning.trials, data.annotations);
  Json list = Json::array();
  for (const Trial& trial : trials) {
    list.push_back({{"C", trial.C},
                    {"gamma", trial.gamma},
                    {"mean_score", trial.mean_score},
                    {"scores", trial.scores}});
    if (is_regressor(data.options)) list.back()["epsilon"] = trial.epsilon;
  }
  const Trial& best = trials[tuning.best];
  report.add("metric", to_string(chosen));
  report.add("trials", list);
  report.add("best_score", best.mean_score);
  draw_grid(report, trials, best, chosen);
  report_mean_scores(report, data, std::span(best.means).subspan(1), grid.folds);
  return tuning.model;
}

}  // namespace karush::cli
