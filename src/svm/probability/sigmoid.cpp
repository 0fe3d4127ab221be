#include "svm/probability/sigmoid.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/numbers.h"

namespace karush {
namespace {

/// A logistic regression's loss at one sigmoid, with its derivatives by (slope, offset).
struct Likelihood {
  double loss = 0;
  double by_slope = 0;
  double by_offset = 0;
  double by_slope_twice = 1e-12;
  double by_both = 0;
  double by_offset_twice = 1e-12;

  void add(const Sigmoid& sigmoid, double value, double target, double weight) {
    const double logit = sigmoid.slope * value + sigmoid.offset;
    const double small = std::exp(-std::abs(logit));
    const double p = (logit > 0 ? 1 : small) / (1 + small);
    const double curvature = weight * small / ((1 + small) * (1 + small));
    loss += weight * (std::max(logit, 0.0) + std::log1p(small) - target * logit);
    by_slope += weight * (p - target) * value;
    by_offset += weight * (p - target);
    by_slope_twice += curvature * value * value;
    by_both += curvature * value;
    by_offset_twice += curvature;
  }

  [[nodiscard]] Sigmoid newton_step() const {
    const double determinant = by_slope_twice * by_offset_twice - by_both * by_both;
    return {.slope = (by_both * by_offset - by_offset_twice * by_slope) / determinant,
            .offset = (by_both * by_slope - by_slope_twice * by_offset) / determinant};
  }
};

/// The rows of one class.
struct ClassTotal {
  double weight = 0;
  double rows = 0;
};

/// Requires weights in units of one row, and values of a size near 1.
Sigmoid maximise_likelihood(std::span<const Observation> observations, double positives,
                            double negatives) {
  const auto evaluate = [&](const Sigmoid& sigmoid) {
    Likelihood likelihood;
    for (const Observation& o : observations) {
      const double target = o.positive ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
      likelihood.add(sigmoid, o.value, target, o.weight);
    }
    return likelihood;
  };

  Sigmoid sigmoid{.slope = 0, .offset = std::log((positives + 1) / (negatives + 1))};
  Likelihood here = evaluate(sigmoid);
  double length = 1;
  for (int attempt = 0; attempt < 100; ++attempt) {
    const Sigmoid step = here.newton_step();
    const double decrease = -length * (here.by_slope * step.slope + here.by_offset * step.offset);
    if (!(decrease > 1e-9 * here.loss)) break;
    const Sigmoid next{.slope = sigmoid.slope + length * step.slope,
                       .offset = sigmoid.offset + length * step.offset};
    const Likelihood there = evaluate(next);
    const bool accepted = there.loss < here.loss - 1e-4 * decrease;
    length = accepted ? 1 : length / 2;
    if (accepted) {
      sigmoid = next;
      here = there;
    }
  }
  return sigmoid;
}

}  // namespace

Sigmoid fit_sigmoid(std::span<const Observation> observations) {
  ClassTotal positives;
  ClassTotal negatives;
  for (const Observation& o : observations) {
    ClassTotal& total = o.positive ? positives : negatives;
    total.weight += o.weight;
    ++total.rows;
  }
  // Platt's targets move one row's weight from each class to the other, which keeps the mean
  // probability. That is a mean row of the lighter class, so that it is small beside both classes.
  const double row = std::min(positives.weight / positives.rows, negatives.weight / negatives.rows);
  std::vector<double> values;
  values.reserve(observations.size());
  for (const Observation& o : observations) values.push_back(o.value);
  const double centre = median(values);
  double spread = 0;
  for (const double value : values) spread += std::abs(value - centre);
  spread = spread > 0 ? spread / static_cast<double>(values.size()) : 1;

  std::vector<Observation> scaled(observations.begin(), observations.end());
  for (Observation& o : scaled) {
    o.value = (o.value - centre) / spread;
    o.weight /= row;
  }
  const Sigmoid fit = maximise_likelihood(scaled, positives.weight / row, negatives.weight / row);
  return {.slope = fit.slope / spread, .offset = fit.offset - fit.slope * centre / spread};
}

}  // namespace karush
