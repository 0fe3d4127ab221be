#include "svm/selection/scores.h"

namespace karush {
namespace {

template <class Term>
double mean_of(std::size_t count, std::span<const double> weights, const Term& term) {
  double sum = 0;
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    sum += weight * term(i);
    total += weight;
  }
  return sum / total;
}

double square(double value) { return value * value; }

}  // namespace

double accuracy(std::span<const double> truth, std::span<const double> predictions,
                std::span<const double> weights) {
  return mean_of(truth.size(), weights,
                 [&](std::size_t i) { return truth[i] == predictions[i] ? 1 : 0; });
}

double r_squared(std::span<const double> truth, std::span<const double> predictions,
                 std::span<const double> weights) {
  const std::size_t count = truth.size();
  const double mean = mean_of(count, weights, [&](std::size_t i) { return truth[i]; });
  const double variance =
      mean_of(count, weights, [&](std::size_t i) { return square(truth[i] - mean); });
  const double error =
      mean_of(count, weights, [&](std::size_t i) { return square(truth[i] - predictions[i]); });
  return r_squared(error, variance);
}

double r_squared(double error, double variance) {
  if (variance == 0) return error == 0 ? 1 : 0;
  return 1 - error / variance;
}

}  // namespace karush
