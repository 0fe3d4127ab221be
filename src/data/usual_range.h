#pragma once

#include <span>
#include <vector>

namespace karush {

struct Interval {
  double lowest;
  double highest;

  [[nodiscard]] double width() const { return highest - lowest; }
  [[nodiscard]] double middle() const { return lowest / 2 + highest / 2; }
};

/// In rising order: the least and the largest value, and up to 1,024 distinct ones that a hash
/// chooses. The samples of some parts, put together, have the same sample as the whole.
std::vector<double> sample_distinct(std::span<const double> values);

/// Where the values lie, but for outliers. It is the shortest interval that holds four fifths of
/// the distinct values, doubled about its middle, and cut to their whole range. [0, 0] if there are
/// none.
Interval usual_range(std::span<const double> values);

}  // namespace karush
