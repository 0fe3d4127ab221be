#include "svm/scores/confusion.h"

#include <algorithm>
#include <cmath>

namespace karush {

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

double Confusion::balanced_accuracy() const {
  double sum = 0;
  double count = 0;
  for (const Totals& of_class : totals()) {
    sum += of_class.score(Metric::recall);
    count += of_class.truth > 0 ? 1 : 0;
  }
  return sum / count;
}

double Confusion::of_class(Metric metric, std::size_t positive) const {
  return totals()[positive].score(metric);
}

double Confusion::macro_average(Metric metric) const {
  double sum = 0;
  double count = 0;
  for (const Totals& of_class : totals()) {
    sum += of_class.score(metric);
    count += of_class.truth + of_class.predicted > 0 ? 1 : 0;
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

}  // namespace karush
