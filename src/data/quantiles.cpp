#include "data/quantiles.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/numbers.h"

namespace karush {

Quantiles::Quantiles(std::span<const double> numbers, std::span<const double> weights) {
  std::vector<std::pair<double, double>> sorted;
  sorted.reserve(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isnan(numbers[i])) sorted.emplace_back(numbers[i], weights.empty() ? 1 : weights[i]);
  }
  std::ranges::sort(sorted, {}, &std::pair<double, double>::first);
  CompensatedSum total;
  for (const auto& [number, weight] : sorted) {
    if (distinct_.empty() || distinct_.back() != number) {
      distinct_.push_back(number);
      totals_.emplace_back();
    }
    total.add(weight);
    totals_.back() = total.value();
  }
}

double Quantiles::at(double share) const {
  if (distinct_.empty()) return 0;
  const double below = share * totals_.back();
  const double rounding = 8 * kEpsilon<double> * totals_.back();
  const auto first_to_reach = [&](double weight) {
    return distinct_[std::lower_bound(totals_.begin(), totals_.end() - 1, weight) -
                     totals_.begin()];
  };
  return std::midpoint(first_to_reach(below - rounding), first_to_reach(below + rounding));
}

}  // namespace karush
