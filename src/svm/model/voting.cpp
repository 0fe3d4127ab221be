#include "svm/model/voting.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "svm/formulations/options.h"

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

/// The first among equals.
double best_class(const ModelData& model, std::span<const double> scores) {
  const std::vector<Index>& order = model.libsvm.class_order;
  if (order.empty()) return model.classes[std::ranges::max_element(scores) - scores.begin()];
  return model.classes[std::ranges::max(order, {}, [&](Index c) { return scores[c]; })];
}

}  // namespace

double label_by_votes(const ModelData& model, std::span<const double> values) {
  if (is_regressor(model.options)) return values[0];
  if (!is_classifier(model.options)) return values[0] > 0 ? 1 : -1;
  if (model.machines[0].negative_class < 0) return best_class(model, values);
  std::vector<double> votes(model.classes.size());
  count_votes(model, values, votes);
  return best_class(model, votes);
}

double label_of(const ModelData& model, std::span<const double> values) {
  if (!model.options.probability) return label_by_votes(model, values);
  std::vector<double> probabilities(model.classes.size());
  couple_probabilities(model, values, probabilities);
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

/// The second method of Wu, Lin and Weng (2004): given rᵢⱼ ≈ pᵢ / (pᵢ + pⱼ), minimise
/// Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = pᵀQp subject to Σp = 1. At the optimum, (Q + 11ᵀ)p is a multiple of 1.
void couple_probabilities(const ModelData& model, std::span<const double> values,
                          std::span<double> probabilities) {
  constexpr double kLeast = 1e-7;
  const auto classes = std::ssize(probabilities);
  Eigen::MatrixXd system = Eigen::MatrixXd::Ones(classes, classes);
  for (std::size_t m = 0; m < values.size(); ++m) {
    const Machine& machine = model.machines[m];
    const double logit = machine.sigmoid.slope * values[m] + machine.sigmoid.offset;
    const double r = std::clamp(1 / (1 + std::exp(-logit)), kLeast, 1 - kLeast);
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

}  // namespace karush
