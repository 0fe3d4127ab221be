#pragma once

#include <cstddef>
#include <span>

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

}  // namespace karush
