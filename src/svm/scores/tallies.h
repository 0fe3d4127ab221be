#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "karush/scores.h"

namespace karush {

/// A confusion matrix, and the scores that follow from it.
class Confusion {
 public:
  explicit Confusion(std::size_t classes) : classes_(classes) {}

  /// Takes class indices. A truth of `classes` is a label that is no class.
  void add(std::size_t truth, std::size_t predicted, double weight) {
    cells_[{truth, predicted}] += weight;
  }

  /// The same rows, each counted by its true class's weight too.
  [[nodiscard]] Confusion weighted(std::span<const double> class_weights) const;
  /// The same rows, all predicted to be of the commonest class.
  [[nodiscard]] Confusion baseline() const;

  [[nodiscard]] double accuracy() const;
  /// Precision, recall or F1 of one class. It is 0 where the denominator is.
  [[nodiscard]] double of_class(Metric metric, std::size_t positive) const;
  /// The mean of that over the classes that are true or predicted somewhere. The balanced accuracy
  /// is the mean recall of those that are true somewhere.
  [[nodiscard]] double macro_average(Metric metric) const;
  /// The log loss of giving each class its share of the rows as a probability.
  [[nodiscard]] double entropy() const;

  [[nodiscard]] std::vector<std::vector<double>> matrix() const;

 private:
  /// A class's sums: of its line, of its column, and on the diagonal.
  struct Totals {
    double truth = 0;
    double predicted = 0;
    double correct = 0;

    [[nodiscard]] double score(Metric metric) const;
  };

  /// One for each class, and one for the labels that are no class.
  [[nodiscard]] std::vector<Totals> totals() const;
  [[nodiscard]] double total_weight() const;

  std::size_t classes_;
  /// By true and predicted class. With thousands of classes, most cells are empty.
  std::map<std::pair<std::size_t, std::size_t>, double> cells_;
};

/// A row's decision value, class score or probability, and whether it is of the class in question.
struct Observation {
  double value;
  bool positive;
  double weight;
};

/// One point for each distinct value, falling.
std::vector<OperatingPoint> operating_points(std::vector<Observation> observations);

/// The chance that a positive row has a higher value than a negative one, with ties counting half.
/// NaN unless there are both.
double area_under_roc(std::vector<Observation> observations);

/// The bins are [0, 1/bins], (1/bins, 2/bins], …, and the empty ones are left out.
std::vector<CalibrationBin> calibration_curve(std::span<const Observation> probabilities,
                                              std::size_t bins);

}  // namespace karush
