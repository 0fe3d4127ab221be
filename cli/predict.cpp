#include <algorithm>

#include "input.h"
#include "prediction_output.h"
#include "rows.h"
#include "scoreboard.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"

namespace karush::cli {
namespace {

/// Predicts one of two classes wherever its probability is at least a given one.
class Threshold {
 public:
  Threshold(const Model& model, const PredictArguments& arguments) : model_(model) {
    const std::string_view setting = arguments.threshold;
    const std::vector<double>& classes = model.classes();
    require(classes.size() == 2, "--threshold needs a model of two classes, and {} has {}",
            arguments.model, classes.empty() ? "none" : text("{}", classes.size()));
    require(model.options().probability,
            "--threshold is a probability, and {} has none; train it with --probability",
            arguments.model);
    const std::size_t equals = setting.rfind('=');
    least_ = parse_finite(setting.substr(equals + 1)).value_or(-1);
    require(least_ >= 0 && least_ <= 1,
            "--threshold takes P or LABEL=P, with P from 0 to 1, not {}", in_quotes(setting));
    if (equals == std::string_view::npos) return;
    const double label = LabelCoder(model.annotations(), classes).code(setting.substr(0, equals));
    positive_ = std::ranges::find(classes, label) - classes.begin();
    require(positive_ < 2, "--threshold {} names no class; the classes are {} and {}",
            in_quotes(setting), name(0), name(1));
  }

  void apply(Predictions& predictions) const {
    for (std::size_t i = 0; i < predictions.labels.size(); ++i) {
      const bool reached = predictions.probabilities[2 * i + positive_] >= least_;
      predictions.labels[i] = model_.classes()[reached ? positive_ : 1 - positive_];
    }
  }

  void describe(Report& report) const {
    report.add(
        "threshold",
        {{"class", label_json(model_, model_.classes()[positive_])}, {"probability", least_}},
        "threshold", text("{} if its probability is at least {}", name(positive_), least_));
  }

 private:
  [[nodiscard]] std::string name(std::size_t c) const {
    return in_quotes(label_text(model_, model_.classes()[c]));
  }

  const Model& model_;
  std::size_t positive_ = 1;
  double least_ = 0;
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
  std::optional<Threshold> threshold;
  if (!arguments.threshold.empty()) threshold.emplace(model, arguments);
  const Certificate certificate = model.certificate();
  // A model from LIBSVM or scikit-learn was never checked.
  const bool foreign = !certificate.checked && certificate.status == Status::not_optimal;
  if (!is_solved(certificate.status) && !foreign) {
    warn(text("{} is not optimal: {}", arguments.model, to_string(certificate.status)));
  }

  // The model's column of IDs must be there, just as if --id had named it.
  TableOptions options = arguments.table;
  options.id = options.id.value_or(model.annotations().table.id);
  const auto source = RowSource::open(arguments.data, model, options);
  PredictionOutput output(model, arguments, *source, common.json);
  Scoreboard scores(model);
  std::size_t rows = 0;
  source->for_each_batch(model, [&](const Batch& batch) {
    const DecisionValues values(model, batch, source->name(), common.control());
    Predictions predictions = predictions_from(model, values.all());
    if (threshold) threshold->apply(predictions);
    output.add(batch.ids, predictions.labels,
               arguments.decision_values ? values.all()
                                         : std::span<const double>(predictions.probabilities));
    scores.add(batch.labels, predictions, batch.weights);
    rows += batch.labels.size();
  });

  Report report;
  report.add("rows", rows, "rows", text("{}", rows));
  if (threshold) threshold->describe(report);
  scores.write(report);
  output.finish(report, common);
  return ExitCode::success;
}

}  // namespace karush::cli
