#include "svm/model/voting.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"

namespace karush {
namespace {

void count_votes(const ModelData& model, std::span<const double> values, std::span<double> votes) {
  const std::vector<Index>& order = model.libsvm.class_order;
  for (std::size_t m = 0; m < values.size(); ++m) {
    const Machine& machine = model.machines[m];
    if (values[m] != 0 || order.empty()) {
      ++votes[vote_of(machine, values[m])];
    } else {
      ++votes[*std::max(std::ranges::find(order, machine.positive_class),
                        std::ranges::find(order, machine.negative_class))];
    }
  }
}

/// The label of the class with the highest score: the first among equals, in the model's order.
double best_class(const ModelData& model, std::span<const double> scores) {
  const std::vector<Index>& order = model.libsvm.class_order;
  if (order.empty()) return model.classes[std::ranges::max_element(scores) - scores.begin()];
  return model.classes[std::ranges::max(order, {}, [&](Index c) { return scores[c]; })];
}

/// Kept away from 0 and 1, as in LIBSVM.
double probability_at(const Sigmoid& sigmoid, double value) {
  constexpr double kLeast = 1e-7;
  const double logit = sigmoid.slope * value + sigmoid.offset;
  return std::clamp(1 / (1 + std::exp(-logit)), kLeast, 1 - kLeast);
}

}  // namespace

double label_by_votes(const ModelData& model, std::span<const double> values) {
  if (is_regressor(model.options)) return values[0];
  if (!is_classifier(model.options)) return values[0] > 0 ? 1 : -1;
  if (model.machines[0].negative_class < 0) return best_class(model, values);
  if (values.size() == 1 && values[0] != 0)
    return model.classes[vote_of(model.machines[0], values[0])];
  std::vector<double> votes(model.classes.size());
  count_votes(model, values, votes);
  return best_class(model, votes);
}

bool has_sure_winner(const ModelData& model, std::span<const double> values,
                     std::span<const double> errors) {
  if (model.classes.size() == 2)
    return std::ranges::equal(values, errors,
                              [](double value, double error) { return std::abs(value) > error; });
  // The votes that each class surely has, and those that it may have.
  std::vector<int> least(model.classes.size());
  std::vector<int> most(least.size());
  for (std::size_t m = 0; m < values.size(); ++m) {
    const Machine& machine = model.machines[m];
    const bool is_for = values[m] > errors[m];
    const bool is_against = values[m] < -errors[m];
    least[machine.positive_class] += is_for;
    most[machine.positive_class] += !is_against;
    least[machine.negative_class] += is_against;
    most[machine.negative_class] += !is_for;
  }
  const int best = std::ranges::max(least);
  return least == most ||
         std::ranges::count_if(most, [&](int votes) { return votes >= best; }) == 1;
}

double label_of(const ModelData& model, std::size_t target, std::span<const double> values) {
  if (!labels_by_probability(model.options)) return label_by_votes(model, values);
  std::vector<double> probabilities(model.classes.size());
  couple_probabilities(model, target, values, probabilities);
  return best_class(model, probabilities);
}

void score_classes(const ModelData& model, std::span<const double> values,
                   std::span<double> scores) {
  if (model.machines[0].negative_class < 0) {
    std::ranges::copy(values, scores.begin());
    return;
  }
  std::ranges::fill(scores, 0.0);
  for (std::size_t m = 0; m < values.size(); ++m) {
    scores[model.machines[m].positive_class] += values[m];
    scores[model.machines[m].negative_class] -= values[m];
  }
  for (double& score : scores) score /= 3 * (std::abs(score) + 1);
  count_votes(model, values, scores);
}

void couple_probabilities(const ModelData& model, std::size_t target,
                          std::span<const double> values, std::span<double> probabilities) {
  if (model.machines[0].negative_class < 0) {
    for (std::size_t m = 0; m < values.size(); ++m) {
      probabilities[m] = probability_at(model.machines[m].sigmoid, values[m]);
    }
    const double sum = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
    for (double& p : probabilities) p /= sum;
    return;
  }
  // The second method of Wu, Lin and Weng (2004): given rᵢⱼ ≈ pᵢ / (pᵢ + pⱼ), minimise
  // Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = pᵀQp subject to Σp = 1. At the optimum, (Q + 11ᵀ)p is a multiple of 1.
  const auto classes = std::ssize(probabilities);
  Eigen::MatrixXd system = Eigen::MatrixXd::Ones(classes, classes);
  for (std::size_t m = 0; m < values.size(); ++m) {
    const Machine& machine = model.machines[target + m];
    const double r = probability_at(machine.sigmoid, values[m]);
    const std::int32_t i = machine.positive_class;
    const std::int32_t j = machine.negative_class;
    system(i, i) += (1 - r) * (1 - r);
    system(j, j) += r * r;
    system(i, j) = system(j, i) = 1 - r * (1 - r);
  }
  // Summed in place, the last digit would depend on how the caller's row is aligned.
  const Eigen::VectorXd p =
      system.llt().solve(Eigen::VectorXd::Ones(classes)).cwiseMax(kEpsilon<double>);
  Eigen::VectorXd::Map(probabilities.data(), classes) = p / p.sum();
}

Predictions predictions_from(const ModelData& model, std::span<const double> decision_values) {
  require(decision_values.size() % model.machines.size() == 0,
          "{} decision values do not fit {} machines", decision_values.size(),
          model.machines.size());
  // Each of a row's targets counts as a row here.
  const std::size_t machines = model.machines.size() / model.targets;
  const std::size_t classes = model.classes.size();
  const std::size_t rows = decision_values.size() / machines;
  Predictions result{.labels = std::vector<double>(rows),
                     .class_scores = std::vector<double>(rows * classes)};
  if (model.options.probability) result.probabilities.resize(rows * classes);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::span values = decision_values.subspan(i * machines, machines);
    const auto row_of = [&](auto& all) { return std::span(all).subspan(i * classes, classes); };
    if (classes > 2) score_classes(model, values, row_of(result.class_scores));
    if (classes == 2)
      std::ranges::copy(std::array{-values[0], values[0]}, &result.class_scores[2 * i]);
    if (model.options.probability)
      couple_probabilities(model, i % model.targets, values, row_of(result.probabilities));
    result.labels[i] = labels_by_probability(model.options)
                           ? best_class(model, row_of(result.probabilities))
                           : label_by_votes(model, values);
  }
  return result;
}

Predictions predictions_from(const Model& model, std::span<const double> decision_values) {
  return predictions_from(data_of(model), decision_values);
}

double margin_of(const Model& model, const Machine& machine, double label, double value) {
  if (is_regressor(model.options())) return machine.epsilon - std::abs(label - value);
  const std::vector<double>& classes = model.classes();
  if (classes.empty() || label == classes[machine.positive_class]) return value;
  return machine.negative_class < 0 || label == classes[machine.negative_class] ? -value : kNaN;
}

double required_margin(const Model& model) { return model.classes().empty() ? 0 : 1; }

RowMargins row_margins(const Model& model, const Dataset& data, const Control& control) {
  require(!data_of(model).libsvm.imported,
          "a model from a LIBSVM file does not have the numbers of its training rows");
  require_trained_on(data_of(model), data);
  std::vector<double> values = model.decision_values(data.rows, control);
  RowMargins rows{.alpha = std::vector<double>(values.size()), .margin = {}, .slack = {}};
  rows.slack = rows.alpha;
  const std::size_t machines = model.machines().size();
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double label = data.labels.empty() ? 0 : data.labels[data.targets > 1 ? k : k / machines];
    values[k] = margin_of(model, model.machines()[k % machines], label, values[k]);
    rows.slack[k] = std::fmax(0, required_margin(model) - values[k]);
  }
  rows.margin = std::move(values);
  for (std::size_t m = 0; m < machines; ++m) {
    const Machine& machine = model.machines()[m];
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const std::size_t row = model.support_rows()[machine.support[s]];
      rows.alpha[row * machines + m] = std::abs(machine.coefficients[s]);
    }
  }
  return rows;
}

}  // namespace karush
