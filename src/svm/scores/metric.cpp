#include <array>
#include <string>

#include "base/require.h"
#include "base/text.h"
#include "karush/scores.h"
#include "svm/formulations/options.h"

namespace karush {

std::string_view to_string(Metric metric) {
  constexpr std::array kNames{"accuracy",
                              "balanced_accuracy",
                              "weighted_accuracy",
                              "precision",
                              "recall",
                              "f1",
                              "auc",
                              "log_loss",
                              "mae",
                              "rmse",
                              "r2"};
  static_assert(kNames.size() == static_cast<std::size_t>(Metric::r2) + 1);
  return kNames.at(static_cast<std::size_t>(metric));
}

bool is_loss(Metric metric) {
  return metric == Metric::log_loss || metric == Metric::mae || metric == Metric::rmse;
}

std::vector<Metric> metrics_for(const SvmOptions& options) {
  using enum Metric;
  if (is_regressor(options)) return {mae, rmse, r2};
  if (!is_classifier(options)) return {accuracy};
  std::vector metrics{accuracy, balanced_accuracy, weighted_accuracy, precision, recall, f1, auc};
  if (options.class_weight.empty()) std::erase(metrics, weighted_accuracy);
  if (options.probability) metrics.push_back(log_loss);
  return metrics;
}

Metric parse_metric(std::string_view name, const SvmOptions& options) {
  std::string word = lower_case(name);
  for (char& letter : word) letter = letter == '-' || letter == ' ' ? '_' : letter;
  std::string choices;
  for (const Metric metric : metrics_for(options)) {
    if (to_string(metric) == word) return metric;
    choices.append(choices.empty() ? "" : ", ").append(to_string(metric));
  }
  if (is_classifier(options) && !options.probability)
    choices += " or, with probabilities, log_loss";
  refuse("the metric for {} must be one of {}, not {}", to_string(options.formulation), choices,
         in_quotes(name));
}

}  // namespace karush
