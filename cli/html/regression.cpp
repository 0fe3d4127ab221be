#include <algorithm>

#include "base/require.h"
#include "html/sections.h"
#include "html/wording.h"
#include "scoreboard.h"

namespace karush::cli::html {
namespace {

Section regression_charts(const Findings& findings) {
  std::vector<Point> residuals;
  double low = kInfinity;
  double high = -kInfinity;
  double reach = 0;
  for (const auto& [actual, predicted] : findings.sample) {
    residuals.push_back({predicted, actual - predicted});
    low = std::min({low, actual, predicted});
    high = std::max({high, actual, predicted});
    reach = std::max(reach, std::abs(actual - predicted));
  }
  const Chart against{
      .title = "Predicted against actual",
      .caption = "Each dot is a row. A perfect model would put them all on the dashed line.",
      .x = axis_between("Actual", low, high),
      .y = axis_between("Predicted", low, high),
      .series = {{.points = findings.sample, .style = "c0 cloud", .joined = false},
                 {.points = {{low, low}, {high, high}}, .style = "guide"}}};
  const Chart errors{
      .title = "Residuals: what is left over",
      .caption =
          "Above the dashed line the prediction is too low, and below it too high. A slope "
          "or a bend is a pattern that the model has missed.",
      .x = axis_between("Predicted", low, high),
      .y = axis_between("Actual minus predicted", -reach, reach),
      .series = {{.points = residuals, .style = "c0 cloud", .joined = false},
                 {.points = {{low, 0}, {high, 0}}, .style = "guide"}}};
  Section section{.title = "Where its errors fall", .charts = {against, errors}};
  if (findings.sample.size() < findings.evaluation.rows()) {
    section.notes.push_back(
        text("The pictures show a random sample of {}.", rows_text(findings.sample.size())));
  }
  return section;
}

}  // namespace

void describe_regression(Page& page, const Model& model, const Findings& findings) {
  const auto row = [&](Metric metric, const char* title, const char* meaning) {
    const Score score = findings.evaluation.score(metric);
    const auto shown = [&](double value) {
      const double amount = in_units(model, metric, value);
      return Cell{has_units(metric) ? amount_text(amount, amount) : score_digits(amount)};
    };
    return std::vector{words(title), shown(score.value), shown(score.baseline), words(meaning)};
  };
  const std::vector<Cell> average =
      row(Metric::mae, "Average error (MAE)", "How far off it is on average. 0 is perfect.");
  const Score mae = findings.evaluation.score(Metric::mae);
  page.verdict = text(
      "The model's predictions of {} are off by {} on average, and always guessing the mean is off "
      "by {}. {}",
      target_name(model), average[1].text, average[2].text,
      mae.value < mae.baseline
          ? text("So its errors are {} smaller.", percent_text(1 - mae.value / mae.baseline))
          : "It is no better than that guess.");
  page.sections.push_back(
      {.title = "How good is it?",
       .table = {{words("Score"), {"Model"}, {"Guessing"}, words("What it means")},
                 average,
                 row(Metric::rmse, "RMSE", "The same, but large errors count for more."),
                 row(Metric::r2, "R²",
                     "The share of the variation between rows that it explains. 1 is perfect.")},
       .notes = {"“Guessing” always answers the mean of these rows."}});
  page.sections.push_back(regression_charts(findings));
}

}  // namespace karush::cli::html
