#include "prediction_output.h"

#include <array>
#include <iostream>
#include <sstream>

#include "table/records.h"
#include "utf8_path.h"

namespace karush::cli {
namespace {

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
  return names;
}

}  // namespace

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
                                   const RowSource& source, bool json)
    : model_(model),
      arguments_(arguments),
      headings_(headings_of_numbers(model, arguments)),
      as_table_(source.is_table()),
      has_ids_(!source.id_column().empty()) {
  if (!arguments.output.empty() && arguments.output != "-")
    file_.emplace(utf8_path(arguments.output));
  in_summary_ = json && !file_;
  if (!as_table_) return;
  separator_ = lower_case(arguments.output).ends_with(".tsv") ? '\t' : ',';
  if (has_ids_) lines_ = to_cell(source.id_column()) + separator_;
  const std::string& target = model.annotations().table.target.name;
  lines_ += to_cell(target.empty() ? "prediction" : target);
  for (const std::string& heading : headings_) lines_ += separator_ + to_cell(heading);
  lines_ += '\n';
}

void PredictionOutput::add(std::span<const std::string> ids, std::span<const double> predictions,
                           std::span<const double> numbers) {
  if (in_summary_) return add_to_summary(ids, predictions, numbers);
  const std::size_t width = headings_.size();
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    if (has_ids_) lines_ += to_cell(ids[i]) + separator_;
    const std::string label = label_text(model_, predictions[i]);
    lines_ += as_table_ ? to_cell(label) : printable(label);
    for (const double value : numbers.subspan(i * width, width))
      lines_ += text("{}{}", separator_, value);
    lines_ += '\n';
  }
  if (file_) {
    file_->write(lines_);
  } else {
    std::cout << lines_;
    flush_output();
  }
  lines_.clear();
}

void PredictionOutput::add_to_summary(std::span<const std::string> ids,
                                      std::span<const double> predictions,
                                      std::span<const double> numbers) {
  const std::size_t width = headings_.size();
  Json labels = Json::array();
  Json rows = Json::array();
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    labels.push_back(label_json(model_, predictions[i]));
    if (width > 0) rows.push_back(numbers.subspan(i * width, width));
  }
  if (has_ids_) ids_.extend(ids);
  predictions_.extend(labels);
  if (width > 0) numbers_.extend(rows);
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
  std::cout << "\n}\n";
}

}  // namespace karush::cli
