#include "svm/scores/curves.h"

#include <algorithm>
#include <functional>

namespace karush {
namespace {

/// Calls `use(point)` for each distinct value, falling, with only the point's positives filled in.
/// Returns the last point, which has all the weight.
template <class Use>
OperatingPoint lower_threshold(std::vector<Observation>& observations, const Use& use) {
  std::ranges::sort(observations, std::greater{}, &Observation::value);
  OperatingPoint point;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Observation& row = observations[i];
    point.threshold = row.value;
    (row.positive ? point.true_positives : point.false_positives) += row.weight;
    if (i + 1 == observations.size() || observations[i + 1].value != row.value) use(point);
  }
  return point;
}

}  // namespace

std::vector<OperatingPoint> operating_points(std::vector<Observation> observations) {
  std::vector<OperatingPoint> points;
  const OperatingPoint all =
      lower_threshold(observations, [&](const OperatingPoint& point) { points.push_back(point); });
  for (OperatingPoint& point : points) {
    point.false_negatives = all.true_positives - point.true_positives;
    point.true_negatives = all.false_positives - point.false_positives;
  }
  return points;
}

double area_under_roc(std::vector<Observation> observations) {
  double area = 0;
  OperatingPoint last;
  lower_threshold(observations, [&](const OperatingPoint& point) {
    area += (point.false_positives - last.false_positives) *
            (point.true_positives + last.true_positives) / 2;
    last = point;
  });
  return area / (last.true_positives * last.false_positives);
}

std::vector<CalibrationBin> calibration_curve(std::span<const Observation> probabilities,
                                              std::size_t bins) {
  std::vector<double> edges;
  for (std::size_t b = 1; b < bins; ++b) {
    edges.push_back(static_cast<double>(b) * (1 / static_cast<double>(bins)));
  }
  std::vector<CalibrationBin> curve(edges.size() + 1);
  for (const Observation& row : probabilities) {
    CalibrationBin& bin = curve[std::ranges::lower_bound(edges, row.value) - edges.begin()];
    bin.mean_probability += row.weight * row.value;
    bin.observed_share += row.positive ? row.weight : 0;
    bin.weight += row.weight;
  }
  std::erase_if(curve, [](const CalibrationBin& bin) { return bin.weight == 0; });
  for (CalibrationBin& bin : curve) {
    bin.mean_probability /= bin.weight;
    bin.observed_share /= bin.weight;
  }
  return curve;
}

}  // namespace karush
