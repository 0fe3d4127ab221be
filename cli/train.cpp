#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "input.h"
#include "io/libsvm/libsvm_reader.h"
#include "io/model/model_file.h"
#include "kernel/functions/kernel.h"
#include "report.h"
#include "rows.h"
#include "scoreboard.h"
#include "svm/formulations/formulation.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

// The cross-validation of `train --folds` and of `tune`. A table's filling and scaling are learnt
// inside each fold.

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

/// Reports the scores of the rows' options on `folds` folds.
void report_cross_validation(Report& report, const TrainingRows& data, std::size_t folds,
                             const Control& control) {
  const CrossValidation result = cross_validate(
      data.dataset(), data.options, splits_for(data, folds), preprocessor_for(data), control);
  report_mean_scores(report, data, result.scores, folds);
}

/// Searches the grid by the named metric, and reports the trials and the best one's scores. Without
/// a name, the metric follows the class weights. Returns the model of the best point.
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

/// A resumed fit reads its rows as before, unless an option bears on how they become numbers.
bool reads_as_before(const TrainArguments& arguments, const Model& start) {
  const TableOptions& table = arguments.table;
  const TableLayout& layout = start.annotations().table;
  const std::string& target = layout.target.name;
  const bool same_target = table.target.empty() || target.empty() ||
                           fold(table.target, layout.folding) == fold(target, layout.folding);
  return arguments.resumed && same_target &&
         arguments.options.formulation == start.options().formulation &&
         table == TableOptions{.format = table.format, .target = table.target};
}

/// A table that is piped in, or is not named as one, fails at its header.
LibsvmData read_libsvm_rows(const std::string& path, bool precomputed) {
  Input input(path);
  LineReader lines(input, input.name());
  LibsvmReader reader(lines, {.precomputed = precomputed});
  try {
    return reader.read();
  } catch (const InputError& error) {
    if (lines.number() != 1 || reader.has_read_a_label()) throw;
    refuse("{}. If it is a table, name its --target", error.what());
  }
}

TrainingRows read_training_rows(const TrainArguments& arguments, int threads, Report& report) {
  const TableOptions& table = arguments.table;
  const bool precomputed = arguments.options.kernel.type == KernelType::precomputed;
  if (arguments.start && reads_as_before(arguments, *arguments.start) && !precomputed) {
    TrainingRows rows = read_as_trained(arguments.data, *arguments.start, table);
    rows.options = arguments.options;
    rows.annotations.notes.clear();  // Python's parameters, which options given here may outdate.
    return rows;
  }
  if (!table.target.empty() || is_named_as_table(arguments.data)) {
    require(!precomputed, "a precomputed kernel comes in LIBSVM's format, not as a table");
    return read_training_table(arguments, threads, report);
  }
  require(table == TableOptions{}, "the options for tables need a table: name its --target");
  LibsvmData data = read_libsvm_rows(arguments.data, precomputed);
  return {.options = arguments.options,
          .rows = std::move(data.rows),
          .labels = std::move(data.labels),
          .annotations = {.first_index = data.first_index}};
}

/// Takes settings of the form LABEL=WEIGHT, in the user's own labels, or "balanced".
void weigh_classes(TrainingRows& data, const std::vector<std::string>& settings) {
  const LabelCoder labels(data.annotations);
  for (const std::string_view setting : settings) {
    if (setting == "balanced") {
      data.options.balance_classes = true;
      continue;
    }
    const std::size_t equals = setting.rfind('=');
    const std::optional<double> weight = parse_finite(setting.substr(equals + 1));
    if (equals == std::string::npos || !weight) {
      refuse("--class-weight takes LABEL=WEIGHT or balanced, not {}", excerpt(setting));
    }
    const double label = labels.code(setting.substr(0, equals));
    require(std::isfinite(label), "--class-weight {} names no class", excerpt(setting));
    data.options.class_weight[label] = *weight;
  }
}

void warn_of_unused_options(const SvmOptions& options) {
  const SvmOptions usual;
  const Kernel& kernel = options.kernel;
  const FormulationTraits& formulation = traits_of(options.formulation);
  const KernelTraits& function = traits_of(kernel.type);
  const std::array<std::pair<const char*, bool>, 6> unused{{
      {"--cost", options.C != usual.C && !formulation.has_C},
      {"--nu", options.nu != usual.nu && !formulation.has_nu},
      {"--epsilon", options.epsilon != usual.epsilon && !formulation.has_epsilon},
      {"--gamma", kernel.gamma && !function.has_gamma},
      {"--degree", kernel.degree != usual.kernel.degree && !function.has_degree},
      {"--coef0", kernel.coef0 != 0 && !function.has_coef0},
  }};
  for (const auto& [name, is_unused] : unused) {
    if (is_unused)
      warn(text("{} has no effect on {} with the {} kernel", name, to_string(options.formulation),
                to_string(kernel.type)));
  }
}

/// People see the scores before the final fit starts, and programs get one JSON object.
void score_on_folds(const TrainingRows& data, const TrainArguments& arguments, std::size_t folds,
                    const CommonArguments& common, Report& report) {
  with_context(arguments.data, [&] {
    const ProgressBar bar(common);
    report_cross_validation(report, data, folds, bar.control());
  });
  if (common.json) return;
  std::exchange(report, {}).print(std::cout, common);
  flush_output();
}

/// The message with the user's labels of the two classes. The library may know only their indices.
std::string with_class_names(const NotSeparableError& error, const TrainingRows& data) {
  std::set<double> labels;
  for (std::size_t i = 0; i < error.weights().size(); ++i) {
    if (error.weights()[i] > 0) labels.insert(data.labels[i]);
  }
  const std::vector<std::string>& names = data.annotations.class_names;
  const auto name = [&](double label) {
    return names.empty() ? text("{}", label) : in_quotes(names.at(static_cast<std::size_t>(label)));
  };
  std::string message = error.what();
  return message.insert(message.find(':'),
                        text(" ({} from {})", name(*labels.begin()), name(*labels.rbegin())));
}

Model train_on(const TrainingRows& data, const TrainArguments& arguments,
               const CommonArguments& common, Report& report) {
  const ProgressBar bar(common);
  const Dataset rows = data.dataset();
  try {
    return with_context(arguments.data, [&] {
      if (arguments.start) return retrain(*arguments.start, rows, data.options, bar.control());
      if (!arguments.grid) return train(rows, data.options, bar.control());
      return tune_and_report(report, data, *arguments.grid, arguments.metric, bar.control());
    });
  } catch (const NotSeparableError& error) {
    throw NotSeparableError(with_class_names(error, data), error.weights());
  }
}

/// Returns the path that the model went to. A fit that was cut short must not replace a finished
/// one.
std::string save(const Model& model, const TrainArguments& arguments) {
  const std::filesystem::path path = utf8_path(arguments.model);
  const std::filesystem::path partial = utf8_path(partial_path(arguments.model));
  const Status status = model.certificate().status;
  if ((status == Status::cancelled || status == Status::time_limit) &&
      would_replace_content(path)) {
    write_file(partial, model.to_bytes(), path);
    return partial_path(arguments.model);
  }
  model.save(path);
  if (holds_model(partial)) std::filesystem::remove(partial);
  return arguments.model;
}

}  // namespace

ExitCode run(const TrainArguments& arguments, const CommonArguments& common) {
  // Whatever can be known to fail does so before the long work.
  check_options(arguments.options);
  require_different_files(arguments.data, arguments.model);
  require_only_a_model_at(utf8_path(arguments.model));
  require_only_a_model_at(utf8_path(partial_path(arguments.model)));
  Report report;
  TrainingRows data = read_training_rows(arguments, common.threads, report);
  weigh_classes(data, arguments.class_weights);
  if (!arguments.resumed) warn_of_unused_options(data.options);
  if (arguments.metric == "log_loss" && is_classifier(data.options))
    data.options.probability = true;
  if (arguments.folds) score_on_folds(data, arguments, *arguments.folds, common, report);

  const auto start = std::chrono::steady_clock::now();
  Model model = train_on(data, arguments, common, report);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  model.annotations() = std::move(data.annotations);
  const std::string path = save(model, arguments);

  const std::size_t classes = model.classes().size();
  report.add("rows", data.rows.rows(), "data",
             text("{}, {}{}", counted(data.rows.rows(), "row"), counted(model.columns(), "feature"),
                  classes > 0 ? text(", {} classes", classes) : ""));
  describe_model(report, model);
  report.add("seconds", seconds.count(), "time", text("{:.3f} s", seconds.count()));
  report.add("model", path, "model", path);
  report.print(std::cout, common);
  const Status status = model.certificate().status;
  if (is_solved(status) && is_regressor(model.options()) && model.support_rows().empty()) {
    warn(text("every row is within --epsilon{}, so the model is a constant",
              model.annotations().table.target.scale != 1 ? " standard deviations" : ""));
  }
  if (is_solved(status)) return ExitCode::success;
  return complain(text("{} is saved, but is not optimal: {}{}", path, to_string(status),
                       status == Status::precision_limit ? "" : "; --resume goes on from it"),
                  exit_code_of(status));
}

}  // namespace karush::cli
