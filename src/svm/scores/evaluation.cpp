#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "data/quantiles.h"
#include "karush/scores.h"
#include "svm/formulations/formulation.h"
#include "svm/scores/tallies.h"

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

/// Weighted sums over a regression's rows. Those about the means follow West's (1979) updates,
/// which lose nothing to a large offset.
struct RegressionSums {
  double absolute_errors = 0;
  double squared_errors = 0;
  double truth_mean = 0;
  double prediction_mean = 0;
  double truth_squares = 0;
  double prediction_squares = 0;
  double products = 0;

  /// `total` is the weight of all the rows so far, this one included.
  void add(double truth, double prediction, double weight, double total) {
    absolute_errors += weight * std::abs(truth - prediction);
    squared_errors += weight * (truth - prediction) * (truth - prediction);
    const double truth_step = truth - truth_mean;
    const double prediction_step = prediction - prediction_mean;
    truth_mean += truth_step * (weight / total);
    prediction_mean += prediction_step * (weight / total);
    truth_squares += weight * truth_step * (truth - truth_mean);
    prediction_squares += weight * prediction_step * (prediction - prediction_mean);
    products += weight * truth_step * (prediction - prediction_mean);
  }

  /// For a constant truth: 1 if it is met exactly, else 0.
  [[nodiscard]] double r_squared() const {
    if (truth_squares == 0) return squared_errors == 0 ? 1 : 0;
    return 1 - squared_errors / truth_squares;
  }
};

/// A uniform sample of the rows offered, by reservoir sampling (Vitter, 1985, algorithm R).
struct RowSample {
  std::size_t capacity;
  std::size_t offered = 0;
  /// A regression's target, or the index of the true class.
  std::vector<double> truths{};
  std::vector<double> weights{};
  /// For each row in turn: nothing, or each class's probability, or else each class's score.
  std::vector<double> values{};
  std::mt19937_64 random{};  // NOLINT(bugprone-random-generator-seed): every run samples alike

  void offer(double truth, double weight, std::span<const double> row_values) {
    ++offered;
    if (truths.size() < capacity) {
      truths.push_back(truth);
      weights.push_back(weight);
      values.insert(values.end(), row_values.begin(), row_values.end());
    } else if (const std::size_t i = random() % offered; i < capacity) {
      truths[i] = truth;
      weights[i] = weight;
      std::ranges::copy(row_values, values.data() + i * row_values.size());
    }
  }

  [[nodiscard]] std::vector<Observation> observations_of(std::size_t positive) const {
    std::vector<Observation> observations(values.empty() ? 0 : truths.size());
    for (std::size_t i = 0; i < observations.size(); ++i) {
      observations[i] = {.value = values[i * (values.size() / truths.size()) + positive],
                         .positive = truths[i] == static_cast<double>(positive),
                         .weight = weights[i]};
    }
    return observations;
  }

  [[nodiscard]] double mean_distance_from_median() const {
    const double centre = Quantiles(truths, weights).at(0.5);
    double sum = 0;
    for (std::size_t i = 0; i < truths.size(); ++i)
      sum += weights[i] * std::abs(truths[i] - centre);
    return sum / std::accumulate(weights.begin(), weights.end(), 0.0);
  }
};

struct Evaluation::State {
  std::vector<double> classes;
  std::vector<double> class_weights;
  Confusion confusion;
  RowSample sample;
  RegressionSums regression{};
  double weight = 0;
  /// −Σ weight · log(the true class's probability).
  double log_losses = 0;
  bool has_probabilities = false;

  /// The number of classes, for a label that is none of them.
  [[nodiscard]] std::size_t index_of(double label) const {
    const auto found = std::ranges::lower_bound(classes, label);
    return found != classes.end() && *found == label ? found - classes.begin() : classes.size();
  }

  void add_row(double truth, double label, std::span<const double> values, double row_weight) {
    weight += row_weight;
    if (classes.empty()) {
      regression.add(truth, label, row_weight, weight);
      return sample.offer(truth, row_weight, {});
    }
    const std::size_t actual = index_of(truth);
    const std::size_t predicted = index_of(label);
    require(predicted < classes.size(), "the prediction {} is none of the classes", label);
    confusion.add(actual, predicted, row_weight);
    sample.offer(static_cast<double>(actual), row_weight, values);
    if (!has_probabilities) return;
    const double p = actual < classes.size() ? values[actual] : 0;
    log_losses -= row_weight * std::log(std::clamp(p, kEpsilon<double>, 1 - kEpsilon<double>));
  }

  [[nodiscard]] std::vector<Observation> observations_of(std::size_t positive) const {
    require(positive < classes.size(), "there is no class {} among {}", positive, classes.size());
    return sample.observations_of(positive);
  }

  /// Over the classes that have one.
  [[nodiscard]] double mean_auc() const {
    double sum = 0;
    double count = 0;
    for (std::size_t c = 0; c < classes.size(); ++c) {
      const double area = area_under_roc(observations_of(c));
      sum += std::isnan(area) ? 0 : area;
      count += std::isnan(area) ? 0 : 1;
    }
    return sum / count;
  }
};

Evaluation::Evaluation(std::vector<double> classes, std::vector<double> class_weights,
                       std::size_t most_rows_kept) {
  require(std::ranges::is_sorted(classes), "the classes must be in rising order");
  const Confusion confusion(classes.size());
  state_ = std::make_unique<State>(State{.classes = std::move(classes),
                                         .class_weights = std::move(class_weights),
                                         .confusion = confusion,
                                         .sample = {.capacity = most_rows_kept}});
}

Evaluation::Evaluation(Evaluation&& other) noexcept = default;
Evaluation& Evaluation::operator=(Evaluation&& other) noexcept = default;
Evaluation::~Evaluation() = default;

void Evaluation::add(std::span<const double> truth, const Predictions& predictions,
                     std::span<const double> weights) {
  const std::size_t count = truth.size();
  require(predictions.labels.size() == count && (weights.empty() || weights.size() == count),
          "there are {} truths, {} predictions and {} weights", count, predictions.labels.size(),
          weights.size());
  if (count == 0) return;
  State& state = *state_;
  const bool has_probabilities = !predictions.probabilities.empty();
  const std::span values(has_probabilities ? predictions.probabilities : predictions.class_scores);
  const std::size_t width = values.empty() ? 0 : state.classes.size();
  require(values.size() == count * width, "{} class scores or probabilities do not fit {} rows",
          values.size(), count);
  require(rows() == 0 || (has_probabilities == state.has_probabilities &&
                          state.sample.values.size() == rows_kept() * width),
          "the predictions do not have the same parts as the earlier ones");
  state.has_probabilities = has_probabilities;
  for (std::size_t i = 0; i < count; ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (std::isnan(truth[i]) || weight == 0) continue;
    require(weight > 0 && std::isfinite(weight),
            "the weight of row {} is {}; a weight must be finite and not negative", i, weight);
    const std::span row_values = values.subspan(i * width, width);
    require(std::ranges::none_of(row_values, [](double value) { return std::isnan(value); }),
            "row {} has a class score or probability that is NaN", i);
    state.add_row(truth[i], predictions.labels[i], row_values, weight);
  }
}

std::size_t Evaluation::rows() const { return state_->sample.offered; }
std::size_t Evaluation::rows_kept() const { return state_->sample.truths.size(); }

Score Evaluation::score(Metric metric) const {
  const State& state = *state_;
  const RegressionSums& sums = state.regression;
  const bool for_regression = metric >= Metric::mae;
  if (rows() == 0 || for_regression != state.classes.empty()) return {metric, kNaN, kNaN};
  const auto from = [&](const Confusion& confusion, const auto& score_of) {
    return Score{metric, score_of(confusion), score_of(confusion.baseline())};
  };
  switch (metric) {
    case Metric::accuracy:
      return from(state.confusion, std::mem_fn(&Confusion::accuracy));
    case Metric::weighted_accuracy:
      return from(state.confusion.weighted(state.class_weights), std::mem_fn(&Confusion::accuracy));
    case Metric::precision:
    case Metric::recall:
    case Metric::f1:
      if (state.classes.size() == 2) return score(metric, 1);
      [[fallthrough]];
    case Metric::balanced_accuracy:
      return from(state.confusion, [&](const Confusion& c) { return c.macro_average(metric); });
    case Metric::auc:
      return state.classes.size() == 2 ? score(metric, 1) : Score{metric, state.mean_auc(), 0.5};
    case Metric::log_loss:
      return {metric, state.has_probabilities ? state.log_losses / state.weight : kNaN,
              state.confusion.entropy()};
    case Metric::mae:
      return {metric, sums.absolute_errors / state.weight,
              state.sample.mean_distance_from_median()};
    case Metric::rmse:
      return {metric, std::sqrt(sums.squared_errors / state.weight),
              std::sqrt(sums.truth_squares / state.weight)};
    case Metric::r2:
      break;
  }
  return {metric, sums.r_squared(), sums.truth_squares > 0 ? 0.0 : 1.0};
}

Score Evaluation::score(Metric metric, std::size_t positive) const {
  const State& state = *state_;
  if (metric < Metric::precision || metric > Metric::auc) return score(metric);
  require(positive < state.classes.size(), "there is no class {} among {}", positive,
          state.classes.size());
  if (metric == Metric::auc) return {metric, area_under_roc(state.observations_of(positive)), 0.5};
  return {metric, state.confusion.of_class(metric, positive),
          state.confusion.baseline().of_class(metric, positive)};
}

double Evaluation::squared_correlation() const {
  const RegressionSums& sums = state_->regression;
  return sums.products * sums.products / (sums.truth_squares * sums.prediction_squares);
}

std::vector<std::vector<double>> Evaluation::confusion_matrix() const {
  return state_->confusion.matrix();
}

std::vector<OperatingPoint> Evaluation::operating_points(std::size_t positive) const {
  return karush::operating_points(state_->observations_of(positive));
}

std::vector<CalibrationBin> Evaluation::calibration_curve(std::size_t positive,
                                                          std::size_t bins) const {
  if (!state_->has_probabilities) return {};
  return karush::calibration_curve(state_->observations_of(positive), bins);
}

}  // namespace karush
