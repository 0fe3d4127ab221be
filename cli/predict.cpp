#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <memory>
#include <optional>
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
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

/// What is written for some rows. Each part is empty, or is given for one row after another.
struct PredictedRows {
  std::size_t count;
  std::span<const std::string> ids;
  std::span<const double> predictions;
  /// The decision values or the probabilities, if the arguments ask for either.
  std::span<const double> numbers{};
  std::vector<std::vector<Reason>> reasons{};

  [[nodiscard]] std::span<const double> of_row(std::span<const double> part, std::size_t i) const {
    return part.subspan(i * (part.size() / count), part.size() / count);
  }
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

/// Writes a line for each row, to a file or to standard output. The model must outlive it.
class PredictionLines {
 public:
  PredictionLines(const Model& model, const PredictArguments& arguments, const RowSource& source,
                  const std::optional<Reasons>& reasons)
      : model_(model), as_table_(source.is_table()) {
    if (reasons) reason_headings_ = reasons->headings();
    if (names_a_file(arguments.output)) file_.emplace(utf8_path(arguments.output));
    on_terminal_ = standard_output_is_terminal() &&
                   (!file_ || is_standard_output(utf8_path(arguments.output)));
    if (!as_table_) return;
    separator_ = lower_case(arguments.output).ends_with(".tsv") ? '\t' : ',';
    if (!source.id_column().empty()) add_cell(source.id_column());
    const std::string& target = model.annotations().table.target.name;
    add_cell(model.targets() > 1 ? "target 1" : target.empty() ? "prediction" : target);
    for (std::size_t t = 2; t <= model.targets(); ++t) add_cell(text("target {}", t));
    for (const std::string& heading : headings_of_numbers(model, arguments)) add_cell(heading);
    for (const std::string& heading : reason_headings_) add_cell(heading);
    lines_.back() = '\n';
  }

  void add(const PredictedRows& rows) {
    for (std::size_t i = 0; i < rows.count; ++i) add_line(rows, i);
    if (file_) {
      file_->write(lines_);
    } else {
      std::cout << lines_;
      flush_output();
    }
    lines_.clear();
  }

  /// Prints the summary too. Standard output holds one thing: the predictions, or else that.
  void finish(const Report& report, const CommonArguments& common) {
    if (file_) file_->commit();
    report.print(file_ ? std::cout : std::cerr, common);
  }

 private:
  void add_cell(std::string_view content) {
    lines_ += to_cell(on_terminal_ ? printable(content) : content) + separator_;
  }

  void add_line(const PredictedRows& rows, std::size_t i) {
    if (!rows.ids.empty()) add_cell(rows.ids[i]);
    for (const double prediction : rows.of_row(rows.predictions, i)) {
      if (as_table_) {
        add_cell(label_text(model_, prediction));
      } else {
        lines_ += printable(label_text(model_, prediction)) + separator_;
      }
    }
    for (const double value : rows.of_row(rows.numbers, i))
      lines_ += text("{}{}", value, separator_);
    if (!rows.reasons.empty()) {
      for (const auto& [column, share] : rows.reasons[i]) {
        add_cell(column);
        lines_ += text("{:.6g}{}", share, separator_);
      }
      if (as_table_)
        lines_.append(reason_headings_.size() - 2 * rows.reasons[i].size(), separator_);
    }
    lines_.back() = '\n';
  }

  const Model& model_;
  std::vector<std::string> reason_headings_;
  bool as_table_;
  bool on_terminal_ = false;
  char separator_ = ' ';
  std::optional<AtomicFile> file_;
  std::string lines_;
};

/// A JSON array that grows in bounded memory: a long one waits in a temporary file.
class SpooledArray {
 public:
  void extend(const Json& elements) {
    constexpr std::size_t kMostBytesHeld = std::size_t{1} << 22;
    if (elements.empty()) return;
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

  /// Prints it as one more member of an object, unless it is empty.
  void print(std::string_view key) {
    if (!file_ && text_.empty()) return;
    std::cout << text(",\n  \"{}\": [", key);
    if (file_) {
      const bool at_start = std::fseek(file_.get(), 0, SEEK_SET) == 0;
      std::array<char, 1 << 16> chunk{};
      while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file_.get())) {
        std::cout << std::string_view(chunk.data(), size);
      }
      if (!at_start || std::ferror(file_.get()) != 0)
        throw FileError("cannot read the predictions' temporary file");
    }
    std::cout << text_ << ']';
  }

 private:
  std::string text_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Gathers the predictions as arrays of the JSON summary. The model must outlive it.
class PredictionArrays {
 public:
  PredictionArrays(const Model& model, const PredictArguments& arguments)
      : model_(model), are_probabilities_(arguments.probabilities) {}

  void add(const PredictedRows& rows) {
    Json labels;
    Json numbers;
    for (std::size_t i = 0; i < rows.count; ++i) {
      labels.push_back(model_.targets() == 1 ? label_json(model_, rows.predictions[i])
                                             : Json(rows.of_row(rows.predictions, i)));
      if (!rows.numbers.empty()) numbers.push_back(rows.of_row(rows.numbers, i));
    }
    ids_.extend(rows.ids);
    predictions_.extend(labels);
    numbers_.extend(numbers);
    reasons_.extend(rows.reasons);
  }

  void finish(Report& report, const CommonArguments& common) {
    report.add("classes", classes_json(model_));
    std::ostringstream summary;
    report.print(summary, common);
    // The arrays go in before the summary's closing brace.
    const std::string json = summary.str();
    std::cout << json.substr(0, json.rfind("\n}"));
    ids_.print("ids");
    predictions_.print("predictions");
    numbers_.print(are_probabilities_ ? "probabilities" : "decision_values");
    reasons_.print("reasons");
    std::cout << "\n}\n";
  }

 private:
  const Model& model_;
  bool are_probabilities_;
  SpooledArray ids_;
  SpooledArray predictions_;
  SpooledArray numbers_;
  SpooledArray reasons_;
};

/// Predicts one of two classes wherever its probability is at least `least`.
struct Threshold {
  std::size_t positive;
  double least;

  void apply(const Model& model, Predictions& predictions) const {
    for (std::size_t i = 0; i < predictions.labels.size(); ++i) {
      const bool reached = predictions.probabilities[2 * i + positive] >= least;
      predictions.labels[i] = model.classes()[reached ? positive : 1 - positive];
    }
  }

  void describe(const Model& model, Report& report) const {
    const double label = model.classes()[positive];
    report.add(
        "threshold", {{"class", label_json(model, label)}, {"probability", least}}, "threshold",
        text("{} if its probability is at least {}", in_quotes(label_text(model, label)), least));
  }
};

Threshold parse_threshold(const Model& model, const PredictArguments& arguments) {
  const std::string_view setting = arguments.threshold;
  const std::vector<double>& classes = model.classes();
  require(classes.size() == 2, "--threshold needs a model of two classes, and {} has {}",
          arguments.model, classes.empty() ? "none" : text("{}", classes.size()));
  require(model.options().probability,
          "--threshold is a probability, and {} has none; train it with --probability",
          arguments.model);
  const std::size_t equals = setting.rfind('=');
  const double least = parse_finite(setting.substr(equals + 1)).value_or(-1);
  require(least >= 0 && least <= 1, "--threshold takes P or LABEL=P, with P from 0 to 1, not {}",
          in_quotes(setting));
  if (equals == std::string_view::npos)
    return {model.annotations().positive_class.value_or(1), least};
  const double label = LabelCoder(model.annotations(), classes).code(setting.substr(0, equals));
  const std::size_t positive = std::ranges::find(classes, label) - classes.begin();
  require(positive < 2, "--threshold {} names no class; the classes are {} and {}",
          in_quotes(setting), in_quotes(label_text(model, classes[0])),
          in_quotes(label_text(model, classes[1])));
  return {positive, least};
}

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
  require(model.targets() == 1 || arguments.table.target.empty(),
          "--target needs a model of one target, and {} has {}", arguments.model, model.targets());
  std::optional<Threshold> threshold;
  if (!arguments.threshold.empty()) threshold = parse_threshold(model, arguments);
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
  std::optional<PredictionLines> lines;
  if (!common.json || names_a_file(arguments.output))
    lines.emplace(model, arguments, *source, reasons);
  PredictionArrays arrays(model, arguments);
  Scoreboard scores(model);
  std::size_t rows = 0;
  source->for_each_batch(common.control(), [&](const Batch& batch, std::span<const double> values) {
    Predictions predictions = predictions_from(model, values);
    if (threshold) threshold->apply(model, predictions);
    PredictedRows written{batch.labels.size(), batch.ids, predictions.labels};
    if (arguments.decision_values) written.numbers = values;
    if (arguments.probabilities) written.numbers = predictions.probabilities;
    if (reasons)
      written.reasons =
          reasons->of(batch.rows.view(), predictions.labels, ProgressBar(common).control());
    lines ? lines->add(written) : arrays.add(written);
    if (model.targets() == 1) scores.add(batch.labels, predictions, batch.weights);
    rows += batch.labels.size();
  });

  Report report;
  report.add("rows", rows, "rows", text("{}", rows));
  if (threshold) threshold->describe(model, report);
  scores.write(report);
  lines ? lines->finish(report, common) : arrays.finish(report, common);
  return ExitCode::success;
}

}  // namespace karush::cli
