#include <iostream>

#include "base/files.h"
#include "base/text.h"
#include "input.h"
#include "rows.h"
#include "scoreboard.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"
#include "table/records.h"

namespace karush::cli {
namespace {

/// The headings of the numbers that follow each prediction.
std::vector<std::string> extra_columns(const Model& model, const PredictArguments& arguments) {
  std::vector<std::string> names;
  const auto name = [&](std::int32_t c) {
    return c < 0 ? "the rest" : label_text(model, model.classes()[c]);
  };
  if (arguments.probabilities) {
    for (std::int32_t c = 0; c < std::ssize(model.classes()); ++c) {
      names.push_back(text("probability of {}", name(c)));
    }
  } else if (arguments.decision_values) {
    for (const Machine& machine : model.machines()) {
      names.push_back(model.classes().empty()
                          ? "decision value"
                          : text("decision for {} against {}", name(machine.positive_class),
                                 name(machine.negative_class)));
    }
  }
  return names;
}

/// Where the predictions go: a file, standard output, or the JSON summary.
class Output {
 public:
  Output(const Model& model, const PredictArguments& arguments, bool json, bool as_table)
      : model_(model),
        arguments_(arguments),
        as_table_(as_table),
        separator_(!as_table                                        ? ' '
                   : lower_case(arguments.output).ends_with(".tsv") ? '\t'
                                                                    : ',') {
    if (!arguments.output.empty() && arguments.output != "-") file_.emplace(arguments.output);
    in_summary_ = json && !file_;
    if (!as_table) return;
    const std::string& target = model.annotations().table.target.name;
    lines_ = to_cell(target.empty() ? "prediction" : target);
    for (const std::string& name : extra_columns(model, arguments))
      lines_ += separator_ + to_cell(name);
    lines_ += '\n';
  }

  void add(double prediction, std::span<const double> extras) {
    if (in_summary_) {
      predictions_.push_back(label_json(model_, prediction));
      if (!extras.empty()) extras_.emplace_back(extras.begin(), extras.end());
      return;
    }
    const std::string label = label_text(model_, prediction);
    lines_ += as_table_ ? to_cell(label) : printable(label);
    for (const double value : extras) lines_ += text("{}{}", separator_, value);
    lines_ += '\n';
  }

  void flush() {
    if (file_) {
      file_->write(lines_);
    } else if (!in_summary_) {
      std::cout << lines_;
      flush_output();
    }
    lines_.clear();
  }

  /// Standard output holds one thing: the predictions, or else the summary.
  void finish(Report& report, const CommonArguments& common) {
    if (file_) file_->commit();
    if (in_summary_) {
      report.add("classes", classes_json(model_));
      report.add("predictions", std::move(predictions_));
      if (arguments_.decision_values) report.add("decision_values", extras_);
      if (arguments_.probabilities) report.add("probabilities", extras_);
    }
    report.print(file_ || in_summary_ ? std::cout : std::cerr, common);
  }

 private:
  const Model& model_;
  const PredictArguments& arguments_;
  bool as_table_;
  char separator_;
  bool in_summary_ = false;
  std::optional<AtomicFile> file_;
  std::string lines_;
  Json predictions_ = Json::array();
  std::vector<std::vector<double>> extras_;
};

}  // namespace

ExitCode run(const PredictArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.data, arguments.output);
  require_different_files(arguments.model, arguments.output);
  const Model model = read_model(arguments.model);
  require(!arguments.probabilities || model.options().probability,
          "{} has no probabilities; train it with --probability", arguments.model);
  require(!arguments.decision_values || !is_regressor(model.options()),
          "{} is a regression, whose predictions are its decision values", arguments.model);
  if (const Status status = model.certificate().status;
      status != Status::optimal && !data_of(model).libsvm.imported) {
    warn(text("{} is not optimal: {}", arguments.model, to_string(status)));
  }
  const auto source = RowSource::open(arguments.data, model, arguments.table);
  Output output(model, arguments, common.json, source->is_table());
  Scoreboard scores(model);
  std::size_t rows = 0;
  const std::size_t width = arguments.probabilities ? model.classes().size() : 0;
  source->for_each_batch(model, [&](const Batch& batch) {
    const DecisionValues values(model, batch, source->name(), common.control());
    const Predictions predictions = predictions_from(model, values.all());
    for (std::size_t i = 0; i < batch.labels.size(); ++i, ++rows) {
      const std::span probabilities =
          std::span(predictions.probabilities).subspan(i * width, width);
      output.add(predictions.labels[i], arguments.decision_values ? values[i] : probabilities);
    }
    scores.add(batch.labels, predictions);
    output.flush();
  });

  Report report;
  report.add("rows", rows, "rows", text("{}", rows));
  scores.write(report);
  output.finish(report, common);
  return ExitCode::success;
}

}  // namespace karush::cli
