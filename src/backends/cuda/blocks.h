#pragma once

#include <thrust/fill.h>

#include <cmath>

#include "backends/cuda/device_rows.h"
#include "backends/cuda/products.h"

namespace karush::cuda {

/// Computes K(left rows, right rows) as a matrix product, in scratch memory of its own.
template <class Real>
class BlockMaker {
 public:
  BlockMaker(const Encoding& encoding, std::size_t rare_columns, Products& products)
      : encoding_(encoding),
        depth_(encoding.columns.size()),
        rare_columns_(rare_columns),
        products_(products) {}

  /// One line for each left row. Valid until the next call.
  const Real* kernel_values(const Selection& left, const Selection& right) {
    Real* block = room_for(block_, left.size * right.size);
    if (encoding_.layout == Layout::differences || depth_ == 0) {
      set_distances(left, right, block);
    } else {
      products_.multiply(gather_common(left, left_), gather_common(right, right_), block);
    }
    if (rare_columns_ > 0) add_rare_products(left, spread_rare(right), block);
    apply_kernel(left, right, block);
    return block;
  }

  // The steps are public because nvcc allows no device lambda in a private function.

  /// −‖x − z‖²/2 over the common columns, which stands in for x·z as it does on the host.
  void set_distances(Selection left, Selection right, Real* block) const {
    const std::size_t depth = depth_;
    for_each_index(left.size * right.size, [=] KARUSH_ON_DEVICE(std::size_t i) {
      const double* x = left.common + left.rows[i / right.size] * depth;
      const double* z = right.common + right.rows[i % right.size] * depth;
      double sum = 0;
      for (std::size_t k = 0; k < depth; ++k) sum += (x[k] - z[k]) * (x[k] - z[k]);
      block[i] = static_cast<Real>(-sum / 2);
    });
  }

  Dense<Real> gather_common(Selection chosen, Array<Real>& scratch) const {
    const std::size_t depth = depth_;
    Real* values = room_for(scratch, chosen.size * depth);
    for_each_index(chosen.size * depth, [=] KARUSH_ON_DEVICE(std::size_t i) {
      values[i] = static_cast<Real>(chosen.common[chosen.rows[i / depth] * depth + i % depth]);
    });
    return {values, chosen.size, depth};
  }

  /// Adds x·z over the rare columns. One thread sums each entry in a fixed order, so every run
  /// gives the same bits, which none of cuSPARSE's CSR algorithms does in every supported version.
  void add_rare_products(Selection left, Dense<Real> right, Real* block) const {
    for_each_index(left.size * right.columns, [=] KARUSH_ON_DEVICE(std::size_t i) {
      const std::size_t* start = left.rare_starts + left.rows[i / right.columns];
      const Real* z = right.values + i % right.columns;
      Real sum = 0;
      for (std::size_t k = start[0]; k < start[1]; ++k) {
        sum += static_cast<Real>(left.rare_values[k]) * z[left.rare_numbers[k] * right.columns];
      }
      block[i] += sum;
    });
  }

  /// The chosen rows' rare entries as a dense matrix, with one line for each rare column.
  Dense<Real> spread_rare(Selection chosen) {
    Real* values = room_for(right_, rare_columns_ * chosen.size);
    thrust::fill_n(thrust::device, values, rare_columns_ * chosen.size, Real{0});
    for_each_index(chosen.size, [=] KARUSH_ON_DEVICE(std::size_t i) {
      const std::size_t* start = chosen.rare_starts + chosen.rows[i];
      for (std::size_t k = start[0]; k < start[1]; ++k) {
        values[chosen.rare_numbers[k] * chosen.size + i] = static_cast<Real>(chosen.rare_values[k]);
      }
    });
    return {values, rare_columns_, chosen.size};
  }

  void apply_kernel(Selection left, Selection right, Real* block) const {
    const KernelParameters<Real> kernel = encoding_.parameters<Real>();
    const bool distances = takes_distances(encoding_.kernel);
    for_each_index(left.size * right.size, [=] KARUSH_ON_DEVICE(std::size_t i) {
      Real argument = block[i];
      if (distances) {
        const auto norms = static_cast<Real>(left.squared_norms[left.rows[i / right.size]] +
                                             right.squared_norms[right.rows[i % right.size]]);
        argument = std::fmax(norms - 2 * argument, Real{0});
      }
      block[i] = kernel_value(kernel, kernel.factor * argument);
    });
  }

 private:
  const Encoding& encoding_;
  std::size_t depth_;
  std::size_t rare_columns_;
  Products& products_;
  Array<Real> block_;
  Array<Real> left_;
  Array<Real> right_;
};

}  // namespace karush::cuda
