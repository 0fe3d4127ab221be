#include "libsvm/estimates.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "data/row_reader.h"
#include "io/libsvm/libsvm_model.h"
#include "svm/selection/folds.h"

namespace karush::cli {

std::vector<double> predict_held_out(const Dataset& data, const SvmOptions& options,
                                     std::size_t folds, const Control& control) {
  const TrainingSet set(data, options);
  const std::vector<Index> fold_of = deal_folds(set, folds, options.seed);
  std::vector<double> predictions(fold_of.size());
  for (Index fold = 0; fold < folds; ++fold) {
    // A weight of zero leaves a row out, also of a precomputed kernel.
    std::vector<double> weights(fold_of.size());
    std::vector<Index> held_out;
    std::set<double> classes;
    for (Index row = 0; row < fold_of.size(); ++row) {
      if (fold_of[row] == fold || (fold_of[row] == kNoIndex && row % folds == fold)) {
        held_out.push_back(row);
      } else if (fold_of[row] != kNoIndex) {
        weights[row] = 1;
        if (!set.classes.empty()) classes.insert(data.labels[row]);
      }
    }
    std::vector<double> values(held_out.size(), classes.empty() ? 0 : *classes.begin());
    if (classes.size() != 1) {
      const Model model =
          train({.rows = data.rows, .labels = data.labels, .weights = weights}, options, control);
      const SparseMatrix rows = copy_rows(data.rows, held_out);
      values = model.predict(rows.view(), {.threads = control.threads});
    }
    for (std::size_t i = 0; i < held_out.size(); ++i) predictions[held_out[i]] = values[i];
  }
  return predictions;
}

double estimate_error_scale(const Dataset& data, const SvmOptions& options,
                            const Control& control) {
  std::vector<double> errors =
      predict_held_out(data, options, std::min<std::size_t>(5, data.labels.size()), control);
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = std::abs(errors[i] - data.labels[i]);
  const auto mean = [&] {
    return std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size());
  };
  const double deviation = std::numbers::sqrt2 * mean();
  std::erase_if(errors, [&](double error) { return error > 5 * deviation; });
  return mean();
}

std::vector<double> estimate_density_marks(std::vector<double> decision_values) {
  constexpr std::size_t kHalf = kDensityMarks / 2;
  std::ranges::sort(decision_values);
  const std::size_t outside =
      std::ranges::lower_bound(decision_values, 0) - decision_values.begin();
  const std::size_t inside = decision_values.size() - outside;
  if (outside < kHalf || inside < kHalf) return {};
  const auto quantile = [&](std::size_t i) {
    if (i == kHalf) return 0.0;
    return decision_values[i < kHalf ? i * outside / kHalf
                                     : outside - 1 + (i - kHalf) * inside / kHalf];
  };
  std::vector<double> marks(kDensityMarks);
  for (std::size_t i = 0; i < kDensityMarks; ++i) marks[i] = (quantile(i) + quantile(i + 1)) / 2;
  return marks;
}

double one_class_probability(std::span<const double> marks, double decision_value) {
  const auto passed = std::ranges::count_if(marks, [&](double m) { return m <= decision_value; });
  return std::clamp(static_cast<double>(passed) / kDensityMarks, 0.001, 0.999);
}

}  // namespace karush::cli
