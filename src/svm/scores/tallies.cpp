#include "svm/scores/tallies.h"

#include <algorithm>
#include <cmath>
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

double Confusion::Totals::score(Metric metric) const {
  if (correct == 0) return 0;
  if (metric == Metric::f1) return 2 * correct / (truth + predicted);
  return correct / (metric == Metric::precision ? predicted : truth);
}

std::vector<Confusion::Totals> Confusion::totals() const {
  std::vector<Totals> totals(classes_ + 1);
  for (const auto& [cell, weight] : cells_) {
    totals[cell.first].truth += weight;
    totals[cell.second].predicted += weight;
    if (cell.first == cell.second) totals[cell.first].correct += weight;
  }
  return totals;
}

double Confusion::total_weight() const {
  double total = 0;
  for (const auto& [cell, weight] : cells_) total += weight;
  return total;
}

Confusion Confusion::weighted(std::span<const double> class_weights) const {
  Confusion result = *this;
  for (auto& [cell, weight] : result.cells_) {
    if (cell.first < class_weights.size()) weight *= class_weights[cell.first];
  }
  return result;
}

Confusion Confusion::baseline() const {
  const std::vector<Totals> all = totals();
  const auto commonest = std::ranges::max_element(all.begin(), all.end() - 1, {}, &Totals::truth);
  Confusion result(classes_);
  for (const auto& [cell, weight] : cells_) result.add(cell.first, commonest - all.begin(), weight);
  return result;
}

double Confusion::accuracy() const {
  double correct = 0;
  for (const Totals& of_class : totals()) correct += of_class.correct;
  return correct / total_weight();
}

double Confusion::of_class(Metric metric, std::size_t positive) const {
  return totals()[positive].score(metric);
}

double Confusion::macro_average(Metric metric) const {
  const bool is_balanced = metric == Metric::balanced_accuracy;
  double sum = 0;
  double count = 0;
  for (const Totals& of_class : totals()) {
    sum += of_class.score(is_balanced ? Metric::recall : metric);
    count += of_class.truth > 0 || (of_class.predicted > 0 && !is_balanced) ? 1 : 0;
  }
  return sum / count;
}

double Confusion::entropy() const {
  const double total = total_weight();
  double sum = 0;
  for (const Totals& of_class : totals()) {
    if (of_class.truth > 0) sum += of_class.truth * std::log(total / of_class.truth);
  }
  return sum / total;
}

std::vector<std::vector<double>> Confusion::matrix() const {
  const bool has_others = !cells_.empty() && cells_.rbegin()->first.first == classes_;
  std::vector lines(classes_ + (has_others ? 1 : 0), std::vector<double>(classes_));
  for (const auto& [cell, weight] : cells_) lines[cell.first][cell.second] = weight;
  return lines;
}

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
