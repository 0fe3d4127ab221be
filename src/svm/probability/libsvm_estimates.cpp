#include "svm/probability/libsvm_estimates.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "karush/tuning.h"

namespace karush {

double estimate_error_scale(const Dataset& data, const SvmOptions& options,
                            const Control& control) {
  const std::vector<Split> splits =
      make_splits(data, options, std::min<std::size_t>(5, data.labels.size()));
  std::vector<double> errors = cross_validate(data, options, splits, {}, control).predictions;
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

}  // namespace karush
