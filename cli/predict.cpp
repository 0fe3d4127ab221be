#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/system.h"
#include "input.h"
#include "io/model/model_file.h"
#include "reasons.h"
#include "report.h"
#include "rows.h"
#include "scoreboard.h"
#include "svm/formulations/formulation.h"
#include "table/records.h"

namespace karush::cli {
namespace {

/// A JSON array that grows in bounded memory: a long one waits in a temporary file.
class SpooledArray {
 public:
  /// Appends the elements of an array that is not empty.
  void extend(const Json& elements);
  void print(std::ostream& stream);

 private:
  std::string text_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Where the predictions go: a file, standard output, or the JSON summary. The model and the
/// arguments must outlive it.
class PredictionOutput {
 public:
  PredictionOutput(const Model& model, const PredictArguments& arguments, const RowSource& source,
                   std::vector<std::string> reason_headings, bool json);

  /// What is written for some rows. Each part is empty, or is given for one row after another.
  struct Rows {
    std::span<const std::string> ids;
    std::span<const double> predictions;
    /// The decision values or the probabilities, if the arguments ask for either.
    std::span<const double> numbers;
    std::vector<std::vector<Reason>> reasons;
  };

  void add(const Rows& rows);

  /// Prints the summary too. Standard output holds one thing: the predictions, or else that.
  void finish(Report& report, const CommonArguments& common);

 private:
  [[nodiscard]] std::string cell(std::string_view content) const {
    return to_cell(on_terminal_ ? printable(content) : content);
  }
  void add_to_summary(const Rows& rows);

  const Model& model_;
  const PredictArguments& arguments_;
  /// The headings of the numbers that follow each prediction.
  std::vector<std::string> headings_;
  std::vector<std::string> reason_headings_;
  bool as_table_;
  bool has_ids_;
  bool in_summary_ = false;
  bool on_terminal_ = false;
  char separator_ = ' ';
  std::optional<AtomicFile> file_;
  std::string lines_;
  SpooledArray ids_;
  SpooledArray predictions_;
  SpooledArray numbers_;
  SpooledArray reasons_;
};

std::vector<std::string> headings_of_numbers(const Model& model,
                                             const PredictArguments& arguments) {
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
  if (model.targets() == 1) return names;
  names.resize(arguments.probabilities ? 2 : arguments.decision_values ? 1 : 0);
  std::vector<std::string> all;
  for (std::size_t t = 1; t <= model.targets(); ++t) {
    for (const std::string& heading : names) all.push_back(text("target {}: {}", t, heading));
  }
  return all;
}

void SpooledArray::extend(const Json& elements) {
  constexpr std::size_t kMostBytesHeld = std::size_t{1} << 22;
  const std::string array = elements.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (file_ || !text_.empty()) text_ += ',';
  text_.append(array, 1, array.size() - 2);
  if (text_.size() < kMostBytesHeld) return;
  if (!file_) file_.reset(std::tmpfile());
  if (!file_ || std::fwrite(text_.data(), 1, text_.size(), file_.get()) != text_.size() ||
      std::fflush(file_.get()) != 0) {
    throw FileError("cannot write the predictions to a temporary file; name an OUTPUT file");
  }
  text_.clear();
}

void SpooledArray::print(std::ostream& stream) {
  stream << '[';
  if (file_) {
    const bool at_start = std::fseek(file_.get(), 0, SEEK_SET) == 0;
    std::array<char, 1 << 16> chunk{};
    while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file_.get())) {
      stream << std::string_view(chunk.data(), size);
    }
    if (!at_start || std::ferror(file_.get()) != 0)
      throw FileError("cannot read the predictions' temporary file");
  }
  stream << text_ << ']';
}

PredictionOutput::PredictionOutput(const Model& model, const PredictArguments& arguments,
                                   const RowSource& source,
                                   std::vector<std::string> reason_headings, bool json)
    : model_(model),
      arguments_(arguments),
      headings_(headings_of_numbers(model, arguments)),
      reason_headings_(std::move(reason_headings)),
      as_table_(source.is_table()),
      has_ids_(!source.id_column().empty()) {
  if (!arguments.output.empty() && arguments.output != "-")
    file_.emplace(utf8_path(arguments.output));
  in_summary_ = json && !file_;
  on_terminal_ =
      standard_output_is_terminal() && (!file_ || is_standard_output(utf8_path(arguments.output)));
  if (!as_table_) return;
  separator_ = lower_case(arguments.output).ends_with(".tsv") ? '\t' : ',';
  if (has_ids_) lines_ = cell(source.id_column()) + separator_;
  const std::string& target = model.annotations().table.target.name;
  lines_ += cell(model.targets() > 1 ? "target 1" : target.empty() ? "prediction" : target);
  for (std::size_t t = 2; t <= model.targets(); ++t) lines_ += text("{}target {}", separator_, t);
  for (const std::string& heading : headings_) lines_ += separator_ + cell(heading);
  for (const std::string& heading : reason_headings_) lines_ += separator_ + cell(heading);
  lines_ += '\n';
}

void PredictionOutput::add(const Rows& rows) {
  if (in_summary_) return add_to_summary(rows);
  const std::size_t width = headings_.size();
  const std::size_t targets = model_.targets();
  for (std::size_t i = 0; i < rows.predictions.size() / targets; ++i) {
    if (has_ids_) lines_ += cell(rows.ids[i]) + separator_;
    for (const double prediction : rows.predictions.subspan(i * targets, targets)) {
      const std::string label = label_text(model_, prediction);
      lines_ += (as_table_ ? cell(label) : printable(label)) + separator_;
    }
    for (const double value : rows.numbers.subspan(i * width, width))
      lines_ += text("{}{}", value, separator_);
    for (std::size_t k = 0; 2 * k < reason_headings_.size(); ++k) {
      const bool has_one = k < rows.reasons[i].size();
      lines_ += has_one ? text("{}{}{:.6g}{}", cell(rows.reasons[i][k].column), separator_,
                               rows.reasons[i][k].share, separator_)
                        : std::string(as_table_ ? 2 : 0, separator_);
    }
    lines_.back() = '\n';
  }
  if (file_) {
    file_->write(lines_);
  } else {
    std::cout << lines_;
    flush_output();
  }
  lines_.clear();
}

void PredictionOutput::add_to_summary(const Rows& rows) {
  const std::size_t width = headings_.size();
  const std::size_t targets = model_.targets();
  Json labels = Json::array();
  Json numbers = Json::array();
  for (std::size_t i = 0; i < rows.predictions.size() / targets; ++i) {
    labels.push_back(targets == 1 ? label_json(model_, rows.predictions[i])
                                  : Json(rows.predictions.subspan(i * targets, targets)));
    if (width > 0) numbers.push_back(rows.numbers.subspan(i * width, width));
  }
  Json reasons = Json::array();
  for (const std::vector<Reason>& of_row : rows.reasons) {
    Json& list = reasons.emplace_back(Json::array());
    for (const auto& [column, share] : of_row)
      list.push_back({{"column", column}, {"share", share}});
  }
  if (has_ids_) ids_.extend(rows.ids);
  predictions_.extend(labels);
  if (width > 0) numbers_.extend(numbers);
  if (!reasons.empty()) reasons_.extend(reasons);
}

void PredictionOutput::finish(Report& report, const CommonArguments& common) {
  if (file_) file_->commit();
  if (!in_summary_) return report.print(file_ ? std::cout : std::cerr, common);
  report.add("classes", classes_json(model_));
  std::ostringstream summary;
  report.print(summary, common);
  // The arrays go in before the summary's closing brace.
  const std::string json = summary.str();
  std::cout << json.substr(0, json.rfind("\n}"));
  const auto print = [](const char* key, SpooledArray& array) {
    std::cout << text(",\n  \"{}\": ", key);
    array.print(std::cout);
  };
  if (has_ids_) print("ids", ids_);
  print("predictions", predictions_);
  if (!headings_.empty())
    print(arguments_.probabilities ? "probabilities" : "decision_values", numbers_);
  if (!reason_headings_.empty()) print("reasons", reasons_);
  std::cout << "\n}\n";
}

/// Predicts one of two classes wherever its probability is at least a given one.
class Threshold {
 public:
  Threshold(const Model& model, const PredictArguments& arguments)
      : model_(model), positive_(model.annotations().positive_class.value_or(1)) {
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
  std::size_t positive_;
  double least_ = 0;
};

}  // namespace

ExitCode run(const PredictArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.data, arguments.output);
  require_different_files(arguments.model, arguments.output);
  require_no_model_at(arguments.output);
  Model model = parse_model(read_model_bytes(arguments.model), arguments.model);
  require_different_files(arguments.background, arguments.output);
  name_positive_class(model.annotations(), model.classes(), arguments.positive);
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
  std::optional<Reasons> reasons;
  if (arguments.reasons > 0) reasons.emplace(model, arguments);
  PredictionOutput output(model, arguments, *source,
                          reasons ? reasons->headings() : std::vector<std::string>{}, common.json);
  Scoreboard scores(model);
  std::size_t rows = 0;
  source->for_each_batch(
      model, common.control(), [&](const Batch& batch, std::span<const double> values) {
        Predictions predictions = predictions_from(model, values);
        if (threshold) threshold->apply(predictions);
        PredictionOutput::Rows written{
            batch.ids,
            predictions.labels,
            arguments.decision_values ? values : std::span<const double>(predictions.probabilities),
            {}};
        if (reasons)
          written.reasons =
              reasons->of(batch.rows.view(), predictions.labels, ProgressBar(common).control());
        output.add(written);
        if (model.targets() == 1) scores.add(batch.labels, predictions, batch.weights);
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
