#include "scoreboard.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "table/labels.h"

namespace karush::cli {
namespace {

/// A larger matrix would not fit a screen. The JSON has it whatever its size.
constexpr std::size_t kMostClassesShown = 30;
/// The most numbers that are kept for AUC and MAE's baseline: a million rows of two classes.
constexpr std::size_t kMostNumbersKept = std::size_t{1} << 22;
constexpr std::array kClassMetrics{Metric::precision, Metric::recall, Metric::f1};

bool is_one_class(const Model& model) {
  return model.options().formulation == Formulation::one_class;
}

bool has_units(Metric metric) { return metric == Metric::mae || metric == Metric::rmse; }

std::string score_text(Metric metric, double score) {
  if (std::isnan(score)) return "undefined";
  if (has_units(metric)) return text("{:.6g}", score);
  return metric <= Metric::recall ? text("{:.2f}%", 100 * score) : text("{:.4f}", score);
}

/// An integer, unless weights have made a fraction of it.
Json count_json(double count) {
  return count == std::floor(count) && count < 1e15 ? Json(std::llround(count)) : Json(count);
}

/// Adds a column, aligned to the right, to a table's lines.
void append_column(std::vector<std::string>& lines, const std::vector<std::string>& column) {
  const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
  for (std::size_t i = 0; i < column.size(); ++i) {
    lines[i] += text("{}{:>{}}", lines[i].empty() ? "" : "  ", column[i], width);
  }
}

}  // namespace

std::string_view title_of(Metric metric) {
  constexpr std::array kTitles{"accuracy",
                               "balanced accuracy",
                               "weighted accuracy",
                               "precision",
                               "recall",
                               "F1",
                               "AUC",
                               "log loss",
                               "MAE",
                               "RMSE",
                               "R2"};
  static_assert(kTitles.size() == static_cast<std::size_t>(Metric::r2) + 1);
  return kTitles.at(static_cast<std::size_t>(metric));
}

double in_units(const Model& model, Metric metric, double score) {
  return has_units(metric) ? score * model.annotations().table.target.scale : score;
}

Json describe_scores(Report& report, const Model& model, std::span<const Score> scores,
                     std::string_view indent) {
  const std::vector<double>& classes = model.classes();
  Json json = Json::object();
  Json baselines = Json::object();
  for (const Score& score : scores) {
    const Metric metric = score.metric;
    const std::string key(to_string(metric));
    const double value = in_units(model, metric, score.value);
    const double baseline = in_units(model, metric, score.baseline);
    json[key] = value;
    baselines[key] = baseline;
    std::string whose;
    if (std::ranges::count(kClassMetrics, metric) > 0) {
      whose = classes.size() == 2 ? " of " + label_text(model, classes[1]) : ", class mean";
    }
    const char* guess = metric == Metric::log_loss ? "the class shares" : "the commonest class";
    report.add_line(text("{}{}{}", indent, title_of(metric), whose),
                    text("{:<10}  guessing {}: {}", score_text(metric, value),
                         metric >= Metric::mae ? "the mean" : guess, score_text(metric, baseline)));
  }
  json["baseline"] = baselines;
  if (classes.size() == 2) json["positive_class"] = label_json(model, classes[1]);
  return json;
}

Scoreboard::Scoreboard(const Model& model)
    : model_(model),
      evaluation_(is_one_class(model) ? std::vector{-1.0, 1.0} : model.classes(),
                  model.class_weights(), kMostNumbersKept / (model.classes().size() + 2)) {}

void Scoreboard::add(std::span<const double> truth, const Predictions& predictions,
                     std::span<const double> weights) {
  outliers_ += std::ranges::count(predictions.labels, -1.0);
  evaluation_.add(truth, predictions, weights);
}

void Scoreboard::write(Report& report) const {
  if (is_one_class(model_)) report.add("outliers", outliers_, "outliers", text("{}", outliers_));
  if (evaluation_.rows() == 0) return;
  std::vector<Score> scores;
  for (const Metric metric : metrics_for(model_.options())) {
    scores.push_back(evaluation_.score(metric));
  }
  const Json json = describe_scores(report, model_, scores, "");
  for (const auto& [key, value] : json.items()) report.add(key, value);
  if (const std::size_t kept = evaluation_.rows_kept(); kept < evaluation_.rows()) {
    report.add("sampled_rows", kept, "note",
               text("{} comes from a sample of {} rows",
                    model_.classes().empty() ? "MAE's baseline" : "AUC", kept));
  }
  if (!model_.classes().empty()) write_classes(report);
}

void Scoreboard::write_classes(Report& report) const {
  const std::size_t classes = model_.classes().size();
  const std::vector<std::vector<double>> matrix = evaluation_.confusion_matrix();
  std::vector<std::string> names;
  for (const double label : model_.classes()) names.push_back(label_text(model_, label));
  names.resize(matrix.size(), "(other)");
  Json counts = Json::array();
  for (const std::vector<double>& line : matrix) {
    Json& cells = counts.emplace_back();
    for (const double count : line) cells.push_back(count_json(count));
  }
  report.add("confusion", {{"labels", names}, {"counts", counts}});
  if (classes > kMostClassesShown) return;

  std::vector<std::string> lines(names.size() + 1);
  for (std::size_t j = 0; j < classes; ++j) {
    std::vector<std::string> column{printable(names[j])};
    for (const std::vector<double>& line : matrix) column.push_back(text("{:.10g}", line[j]));
    append_column(lines, column);
  }
  for (const Metric metric : kClassMetrics) {
    std::vector<std::string> column{std::string(title_of(metric))};
    for (std::size_t c = 0; c < classes; ++c) {
      column.push_back(score_text(metric, evaluation_.score(metric, c).value));
    }
    append_column(lines, column);
  }
  report.add_line("true \\ predicted", lines[0]);
  for (std::size_t i = 0; i < names.size(); ++i) report.add_line("  " + names[i], lines[i + 1]);
}

}  // namespace karush::cli
