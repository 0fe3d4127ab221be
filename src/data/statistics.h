#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "karush/matrix.h"

namespace karush {

/// Means and squared deviations are merged without cancellation (Chan, Golub and LeVeque, 1979).
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(const Moments& other) {
    if (other.count == 0) return;
    const double share = other.count / (count + other.count);
    const double shift = other.mean - mean;
    squares += other.squares + shift * count * share * shift;
    mean += shift * share;
    count += other.count;
  }
};

/// Of all the matrix's values, zeros included, with each row counted by its weight.
Moments moments_of(const MatrixView& matrix, std::span<const double> weights, ThreadPool& pool);

/// 0 if it is no more than the rounding of the means of rows this wide.
double variance_of(const Moments& moments, std::size_t columns);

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
/// none. Values that all fit in a tube of radius `epsilon` have no outliers.
Interval usual_range(std::span<const double> values, double epsilon = 0);

/// Equal rows have equal kernel values, so the solver needs only one of each.
struct DistinctRows {
  /// The first row that holds each distinct point, in rising order.
  std::vector<Index> first;
  /// For each row of the matrix, its index in `first`, or `kNoIndex` if its weight is 0.
  std::vector<Index> point_of;
};

/// Reads, and so checks, every row. Requires one weight for each.
DistinctRows find_distinct_rows(const MatrixView& matrix, std::span<const double> weights,
                                ThreadPool& pool);

}  // namespace karush
