#include "scoreboard.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "labels.h"
#include "svm/formulations/options.h"
#include "svm/selection/scores.h"

namespace karush::cli {
namespace {

/// A larger matrix would not fit a screen. The JSON has it whatever its size.
constexpr std::size_t kMostClassesShown = 30;

}  // namespace

void Agreement::add(double truth, double prediction) {
  ++count;
  correct += truth == prediction;
  squared_error += (truth - prediction) * (truth - prediction);
  const double truth_step = truth - truth_mean;
  const double prediction_step = prediction - prediction_mean;
  truth_mean += truth_step / count;
  prediction_mean += prediction_step / count;
  truth_squares += truth_step * (truth - truth_mean);
  prediction_squares += prediction_step * (prediction - prediction_mean);
  products += truth_step * (prediction - prediction_mean);
}

void Scoreboard::add(double truth, double prediction) {
  outliers_ += prediction < 0;
  if (std::isnan(truth)) return;
  agreement_.add(truth, prediction);
  const std::vector<double>& classes = model_.classes();
  if (classes.empty()) return;
  const auto place = [&](double label) {
    return std::ranges::find(classes, label) - classes.begin();
  };
  ++confusion_[{place(truth), place(prediction)}];
}

void Scoreboard::write(Report& report) const {
  if (model_.options().formulation == Formulation::one_class) {
    report.add("outliers", outliers_, "outliers", text("{}", outliers_));
  }
  if (agreement_.count == 0) return;
  if (is_regressor(model_.options())) {
    const double rmse = model_.annotations().table.target.scale *
                        std::sqrt(agreement_.squared_error / agreement_.count);
    const double r2 = r_squared(agreement_.squared_error, agreement_.truth_squares);
    report.add("rmse", rmse, "RMSE", text("{:.6g}", rmse));
    report.add("r2", r2, "R2", text("{:.4f}", r2));
    return;
  }
  const double share = agreement_.correct / agreement_.count;
  report.add("accuracy", share, "accuracy",
             text("{:.2f}% ({:.0f} of {:.0f})", 100 * share, agreement_.correct, agreement_.count));
  if (!confusion_.empty()) write_confusion(report);
}

void Scoreboard::write_confusion(Report& report) const {
  const std::size_t classes = model_.classes().size();
  std::vector<std::string> names;
  for (const double label : model_.classes()) names.push_back(label_text(model_, label));
  if (confusion_.rbegin()->first.first == classes) names.emplace_back("(other)");
  std::vector counts(names.size(), std::vector<std::size_t>(classes));
  for (const auto& [cell, count] : confusion_) counts[cell.first][cell.second] = count;
  report.add("confusion", {{"labels", names}, {"counts", counts}});
  if (classes > kMostClassesShown) return;

  std::vector<std::string> lines(names.size() + 1);
  for (std::size_t j = 0; j < classes; ++j) {
    std::vector<std::string> column{printable(names[j])};
    for (const auto& row : counts) column.push_back(text("{}", row[j]));
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i] += text("{}{:>{}}", j > 0 ? "  " : "", column[i], width);
    }
  }
  report.add_line("true \\ predicted", lines[0]);
  for (std::size_t i = 0; i < names.size(); ++i) report.add_line("  " + names[i], lines[i + 1]);
}

}  // namespace karush::cli
