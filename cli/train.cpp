#include <array>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "html/findings.h"
#include "input.h"
#include "io/libsvm/libsvm_reader.h"
#include "io/model/model_file.h"
#include "kernel/functions/kernel.h"
#include "report.h"
#include "rows.h"
#include "selection.h"
#include "svm/formulations/formulation.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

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
  return {{std::move(data.rows), std::move(data.labels)},
          arguments.options,
          {.first_index = data.first_index}};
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

/// The rarer of two, or the second if they are equal, unless the user has named one.
void choose_positive_class(TrainingRows& data, const std::string& name) {
  const std::map<double, double> totals = data.class_totals();
  if (totals.size() == 2 && !data.annotations.positive_class)
    data.annotations.positive_class = totals.begin()->second < totals.rbegin()->second ? 0 : 1;
  name_positive_class(data.annotations, data.classes(), name);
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
    report_cross_validation(report, data, folds, ProgressBar(common).control());
  });
  if (common.json) return;
  std::exchange(report, {}).print(std::cout, common);
  flush_output();
}

/// Returns `optimal`, or why the search stopped early. The fit that follows is not stopped by that.
Status tune_options(TrainingRows& data, const TrainArguments& arguments,
                    const CommonArguments& common, Report& report) {
  const Status status = with_context(arguments.data, [&] {
    return choose_options(report, data, arguments, ProgressBar(common).control());
  });
  if (status == Status::optimal) return status;
  if (!go_on_after_interrupt()) throw Error("the search was stopped before it was over");
  warn("the search was stopped; training with its best point so far, or else the defaults");
  if (!arguments.report.empty())
    warn(text("{} is not written, as the search is not over", arguments.report));
  return status;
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
               const CommonArguments& common) {
  const ProgressBar bar(common);
  const Dataset rows = data.dataset();
  try {
    return with_context(arguments.data, [&] {
      if (arguments.start) return retrain(*arguments.start, rows, data.options, bar.control());
      return train(rows, data.options, bar.control());
    });
  } catch (const NotSeparableError& error) {
    throw NotSeparableError(with_class_names(error, data), error.weights());
  }
}

/// Returns the path that the model went to. Work that was cut short must not replace a finished
/// model.
std::string save(const Model& model, const TrainArguments& arguments, Status search) {
  const std::filesystem::path path = utf8_path(arguments.model);
  const std::filesystem::path partial = utf8_path(partial_path(arguments.model));
  const Status status = search == Status::optimal ? model.certificate().status : search;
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
  require_different_files(arguments.data, arguments.report);
  require_no_model_at(arguments.report);
  const auto place_of = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(utf8_path(path)));
  };
  require(arguments.report.empty() || place_of(arguments.report) != place_of(arguments.model),
          "--report names the model's own file");
  require_only_a_model_at(utf8_path(arguments.model));
  require_only_a_model_at(utf8_path(partial_path(arguments.model)));
  Report report;
  TrainingRows data = read_training_rows(arguments, common.threads, report);
  weigh_classes(data, arguments.class_weights);
  choose_positive_class(data, arguments.positive);
  if (!arguments.resumed) warn_of_unused_options(data.options);
  if (arguments.metric == "log_loss" && is_classifier(data.options))
    data.options.probability = true;
  if (arguments.folds) score_on_folds(data, arguments, *arguments.folds, common, report);

  const auto start = std::chrono::steady_clock::now();
  const Status search =
      arguments.grid ? tune_options(data, arguments, common, report) : Status::optimal;
  Model model = train_on(data, arguments, common);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  model.annotations() = data.annotations;
  const std::string path = save(model, arguments, search);

  const std::size_t classes = model.classes().size();
  report.add("rows", data.rows.rows(), "data",
             text("{}, {}{}", counted(data.rows.rows(), "row"), counted(model.columns(), "feature"),
                  classes > 0 ? text(", {} classes", classes) : ""));
  describe_model(report, model);
  report.add("seconds", seconds.count(), "time", text("{:.3f} s", seconds.count()));
  report.add("model", path, "model", path);
  const Status status = model.certificate().status;
  if (!arguments.report.empty() && search == Status::optimal && !was_interrupted())
    html::write_page(arguments.report, model, arguments.model,
                     html::examine_folds(model, data, arguments, common), report);
  report.print(std::cout, common);
  if (is_solved(status) && is_regressor(model.options()) && model.support_rows().empty()) {
    warn(text("every row is within --epsilon{}, so the model is a constant",
              model.annotations().table.target.scale != 1 ? " standard deviations" : ""));
  }
  if (is_solved(status) && search == Status::optimal) return ExitCode::success;
  if (is_solved(status)) {
    return complain(text("{} is saved, but the search was not over: {}", path, to_string(search)),
                    exit_code_of(search));
  }
  return complain(text("{} is saved, but is not optimal: {}{}", path, to_string(status),
                       status == Status::precision_limit ? "" : "; --resume goes on from it"),
                  exit_code_of(status));
}

}  // namespace karush::cli
