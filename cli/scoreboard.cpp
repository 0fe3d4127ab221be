#include "scoreboard.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "rows.h"
#include "svm/formulations/formulation.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

/// A larger matrix would not fit a screen. The JSON has it whatever its size.
constexpr std::size_t kMostClassesShown = 30;
/// The most numbers kept for AUC, the curves and MAE's baseline: a million rows of two classes.
constexpr std::size_t kMostNumbersKept = std::size_t{1} << 22;
constexpr std::array kClassMetrics{Metric::precision, Metric::recall, Metric::f1};

bool is_one_class(const Model& model) {
  return model.options().formulation == Formulation::one_class;
}

std::string score_text(Metric metric, double score) {
  if (std::isnan(score)) return "undefined";
  if (has_units(metric)) return text("{:.6g}", score);
  return metric <= Metric::recall ? text("{:.2f}%", 100 * score) : text("{:.4f}", score);
}

std::string_view baseline_guess(Metric metric) {
  if (metric >= Metric::mae) return metric == Metric::mae ? "the median" : "the mean";
  return metric == Metric::log_loss ? "the class shares" : "the commonest class";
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

bool has_units(Metric metric) { return metric == Metric::mae || metric == Metric::rmse; }

Json describe_scores(Report& report, const Annotations& annotations,
                     std::span<const double> classes, std::span<const Score> scores,
                     std::string_view indent, std::size_t rows) {
  Json json = Json::object();
  std::string whose = ", class mean";
  if (classes.size() == 2) {
    const std::vector<std::string>& names = annotations.class_names;
    const std::size_t c = annotations.positive_class.value_or(1);
    json["positive_class"] = names.empty() ? Json(classes[c]) : Json(names[c]);
    whose = " of " + (names.empty() ? text("{}", classes[c]) : names[c]);
  }
  Json baselines = Json::object();
  std::size_t width = 10;
  for (const auto& [metric, value, baseline] : scores) {
    json[std::string(to_string(metric))] = value;
    baselines[std::string(to_string(metric))] = baseline;
    std::string shown = score_text(metric, value);
    if (metric == Metric::accuracy && rows > 0) {
      shown += text(" ({:.0f} of {})", value * static_cast<double>(rows), rows);
    }
    width = std::max(width, shown.size());
    const bool of_class = std::ranges::count(kClassMetrics, metric) > 0;
    report.add_line(text("{}{}{}", indent, title_of(metric), of_class ? whose : ""),
                    text("{:<{}}  guessing {}: {}", shown, width, baseline_guess(metric),
                         score_text(metric, baseline)));
  }
  json["baseline"] = baselines;
  return json;
}

Evaluation evaluation_for(const Model& model) {
  return Evaluation(is_one_class(model) ? std::vector{-1.0, 1.0} : model.classes(),
                    model.class_weights(), kMostNumbersKept / (model.classes().size() + 2));
}

void Scoreboard::add(std::span<const double> truth, const Predictions& predictions,
                     std::span<const double> weights) {
  outliers_ += std::ranges::count(predictions.labels, -1.0);
  weighted_ = !weights.empty();
  if (!is_regressor(model_.options())) return evaluation_.add(truth, predictions, weights);
  evaluation_.add(in_users_units(model_, truth), {in_users_units(model_, predictions.labels)},
                  weights);
}

void Scoreboard::write(Report& report) const {
  if (is_one_class(model_)) report.add("outliers", outliers_, "outliers", text("{}", outliers_));
  if (evaluation_.rows() == 0) return;
  std::vector<Score> scores;
  for (const Metric metric : metrics_for(model_.options())) {
    const std::optional<std::size_t> positive = model_.annotations().positive_class;
    scores.push_back(positive ? evaluation_.score(metric, *positive) : evaluation_.score(metric));
  }
  const Json json = describe_scores(report, model_.annotations(), model_.classes(), scores, "",
                                    weighted_ ? 0 : evaluation_.rows());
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
