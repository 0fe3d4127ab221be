#pragma once

#include <span>
#include <vector>

namespace karush {

/// The distribution of some numbers, as if each were repeated in proportion to its weight.
class Quantiles {
 public:
  /// Leaves out NaN. `weights` is empty, or has a positive one for each number.
  Quantiles(std::span<const double> numbers, std::span<const double> weights);

  /// The different numbers, in rising order.
  [[nodiscard]] const std::vector<double>& distinct() const { return distinct_; }

  /// The number with this share of the weight below it, or the midpoint of two such. 0 if there
  /// are no numbers.
  [[nodiscard]] double at(double share) const;

 private:
  std::vector<double> distinct_;
  /// The weight up to and with each.
  std::vector<double> totals_;
};

}  // namespace karush
