#include "selection.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "scoreboard.h"
#include "svm/formulations/formulation.h"
#include "table/scaling.h"

namespace karush::cli {
namespace {

Preprocessor preprocessor_for(const TrainingRows& data, const SvmOptions& options) {
  if (!data.table) return {};
  return [&table = *data.table, options](const Split& split) {
    const TableLayout layout = learn_layout(table, split.train, options);
    return Preprocessed{.rows = encode_rows(table, layout).rows,
                        .centre = layout.target.centre,
                        .scale = layout.target.scale,
                        .knee = layout.target.knee};
  };
}

/// A fold's own score may be undefined in a regression, and flatters if the fold lacks a class.
Scoring scoring_for(const TrainingRows& data, std::span<const Split> splits) {
  const std::size_t classes = data.classes().size();
  const auto lacks_a_class = [&](const Split& split) {
    std::set<double> labels;
    for (const Index row : split.test) labels.insert(data.labels[row]);
    return labels.size() < classes;
  };
  return {.positive = data.annotations.positive_class.value_or(1),
          .pools = is_regressor(data.options) ||
                   (classes > 0 && std::ranges::any_of(splits, lacks_a_class))};
}

double value_among(std::span<const Score> scores, Metric metric) {
  const auto found = std::ranges::find(scores, metric, &Score::metric);
  return found == scores.end() ? kNaN : found->value;
}

void report_held_out_scores(Report& report, const TrainingRows& data, std::span<const Score> scores,
                            std::size_t folds, const Scoring& scoring) {
  const bool grouped = data.table && !data.table->groups.empty();
  report.add_line("held-out scores", text("{} {} folds{}", scoring.pools ? "over all" : "means of",
                                          folds, grouped ? " of whole groups" : ""));
  Json json = describe_scores(report, data.annotations, data.classes(), scores, "  ");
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

/// Plain accuracy would undo the class weights, and a few large targets would decide R².
Metric default_metric(const TrainingRows& data) {
  const SvmOptions& options = data.options;
  if (is_regressor(options)) {
    const TableColumn& target = data.annotations.table.target;
    const bool has_tail =
        data.table &&
        (target.knee > 0 || has_wild_numbers(target, data.table->targets, data.weights));
    return has_tail ? Metric::mae : Metric::r2;
  }
  if (!options.class_weight.empty()) return Metric::weighted_accuracy;
  return options.balance_classes ? Metric::balanced_accuracy : Metric::accuracy;
}

/// Whether the user has left the weights open, and asks for no score that a rare class hardly
/// moves.
bool may_balance(const SvmOptions& options, const std::string& metric) {
  if (!is_classifier(options) || options.balance_classes || !options.class_weight.empty())
    return false;
  using enum Metric;
  return metric.empty() || std::ranges::count(std::array{balanced_accuracy, recall, f1, auc},
                                              parse_metric(metric, options)) > 0;
}

bool has_dominant_class(const TrainingRows& data) {
  constexpr double kDominantShare = 0.8;
  double total = 0;
  double largest = 0;
  for (const auto& [label, weight] : data.class_totals()) {
    total += weight;
    largest = std::max(largest, weight);
  }
  return largest >= kDominantShare * total;
}

/// Whether the best model hardly ever finds one of two classes.
bool neglects_a_class(const TrainingRows& data, const SearchResult& result) {
  constexpr double kLeastRecall = 0.1;
  const double recall = value_among(result.scores, Metric::recall);
  const double of_other = 2 * value_among(result.scores, Metric::balanced_accuracy) - recall;
  return data.annotations.positive_class && std::min(recall, of_other) < kLeastRecall;
}

SvmOptions linear_counterpart(SvmOptions options) {
  const bool regression = is_regressor(options);
  options.formulation = regression ? Formulation::linear_svr : Formulation::linear_svc;
  options.kernel = {.type = KernelType::linear};
  options.squared_loss = !regression;
  if (options.tol == SvmOptions{}.tol) options.tol = kLinearTolerance;
  return options;
}

/// Adds what depends on the class weights, which may change between two searches.
Grid grid_for(const TrainingRows& data, const TrainArguments& arguments, Grid grid, Device device) {
  const SvmOptions& options = data.options;
  grid.metrics = metrics_for(options);
  grid.metrics.insert(grid.metrics.begin(), arguments.metric.empty()
                                                ? default_metric(data)
                                                : parse_metric(arguments.metric, options));
  grid.preprocess = preprocessor_for(data, options);
  if (grid.adaptive && !arguments.formulation_given && !arguments.kernel_given &&
      grid.gammas.empty() && device == Device::cpu) {
    const SvmOptions linear = linear_counterpart(options);
    grid.linear = {linear, preprocessor_for(data, linear)};
  }
  return grid;
}

/// A line for each C and ε, with a column for each γ. A trial of fewer than `rows` is in brackets.
void draw_grid(Report& report, std::span<const Trial> trials, const Trial& best, std::size_t rows) {
  if (trials.empty()) return;
  const Metric metric = best.means[0].metric;
  std::set<double> gammas;
  std::set<double> epsilons;
  std::map<std::pair<double, double>, std::map<double, std::string>> lines;
  for (const Trial& trial : trials) {
    if (trial.scores.empty()) continue;
    const std::string score =
        has_units(metric) ? text("{:.5g}", trial.mean_score) : text("{:.4f}", trial.mean_score);
    const double gamma = *gammas.insert(std::fmax(trial.gamma, 0)).first;
    epsilons.insert(trial.epsilon);
    lines[{trial.C, trial.epsilon}][gamma] =
        (trial.rows < rows ? text("({})", score) : score) + (&trial == &best ? "*" : "");
  }
  std::string heading;
  for (const double gamma : gammas) heading += gamma > 0 ? text("{:<9.3g} ", gamma) : "";
  report.add_line(text("held-out {}{}", title_of(metric),
                       trials[0].is_linear ? ", linear"
                       : heading.empty()   ? ""
                                           : " by gamma"),
                  heading);
  for (auto& [point, cells] : lines) {
    std::string line;
    for (const double gamma : gammas) line += text("{:<9} ", cells[gamma]);
    report.add_line(text("  C = {:g}{}", point.first,
                         epsilons.size() > 1 ? text(", epsilon = {:g}", point.second) : ""),
                    line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void report_trials(Report& report, const SearchResult& result, Formulation formulation) {
  const std::span<const Trial> trials = result.trials;
  const Trial& best = trials[result.best];
  const bool regression = is_regressor(result.options);
  Json list = Json::array();
  for (const Trial& trial : trials) {
    const Formulation own =
        trial.is_linear ? linear_counterpart(result.options).formulation : formulation;
    list.push_back({{"formulation", to_string(own)},
                    {"C", trial.C},
                    {"gamma", trial.gamma},
                    {"rows", trial.rows},
                    {"mean_score", trial.mean_score},
                    {"scores", trial.scores}});
    if (regression) list.back()["epsilon"] = trial.epsilon;
  }
  report.add("metric", to_string(best.means[0].metric));
  report.add("trials", list);
  report.add("best_score", best.mean_score);
  const std::size_t rows = std::ranges::max(trials, {}, &Trial::rows).rows;
  const std::size_t kernels = std::ranges::count(trials, false, &Trial::is_linear);
  draw_grid(report, trials.first(kernels), best, rows);
  draw_grid(report, trials.subspan(kernels), best, rows);
  if (std::ranges::min(trials, {}, &Trial::rows).rows < rows)
    report.add_line("note", "points in brackets were dropped early, on a sample of the rows");
  if (best.is_linear) report.add_line("note", "the linear model is as good, and is taken");
}

}  // namespace

std::vector<Split> splits_for(const TrainingRows& data, std::size_t folds) {
  return make_splits(data.dataset(), data.options, folds,
                     data.table ? std::span(data.table->groups) : std::span<const Index>{});
}

void report_cross_validation(Report& report, const TrainingRows& data, std::size_t folds,
                             const Control& control) {
  const std::vector<Split> splits = splits_for(data, folds);
  const Scoring scoring = scoring_for(data, splits);
  const CrossValidation result =
      cross_validate(data.dataset_for_folds(), data.options, splits,
                     preprocessor_for(data, data.options), control, scoring);
  report_held_out_scores(report, data, result.scores, folds, scoring);
}

Status choose_options(Report& report, TrainingRows& data, const TrainArguments& arguments,
                      const Control& control) {
  Grid given = arguments.grid.value_or(Grid{});
  given.splits = splits_for(data, given.folds);
  given.scoring = scoring_for(data, given.splits);
  const auto run_search = [&] {
    return search(data.dataset_for_folds(), data.options,
                  grid_for(data, arguments, given, control.device), control);
  };
  const auto balance = [&](std::string_view reason) {
    data.options.balance_classes = true;
    report.add("class_weight", "balanced", "class weights",
               text("balanced, as {}; --metric accuracy counts all rows alike", reason));
  };
  if (may_balance(data.options, arguments.metric) && has_dominant_class(data))
    balance("one class has most of the rows");
  SearchResult result = run_search();
  if (may_balance(data.options, arguments.metric) && neglects_a_class(data, result)) {
    balance("one class was hardly ever found without them");
    result = run_search();
  }
  if (!result.trials.empty()) report_trials(report, result, data.options.formulation);
  report.add("search", result.status == Status::optimal ? "finished" : to_string(result.status));
  data.options = result.options;
  if (!result.scores.empty())
    report_held_out_scores(report, data, std::span(result.scores).subspan(1), given.folds,
                           given.scoring);
  if (data.table) {
    data.annotations.table =
        learn_layout(*data.table, all_indices(data.table->rows()), data.options, control.threads);
  }
  return result.status;
}

}  // namespace karush::cli
