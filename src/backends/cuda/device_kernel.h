#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "backends/cuda/kernel_values.h"

namespace karush::cuda {

/// The most members in a block, columns in a slice, and numbers in a block or an operand.
struct BlockLimits {
  std::size_t members = 2048;
  std::size_t columns = 2048;
  std::size_t numbers = std::size_t{1} << 25;
};

/// Tests make them small.
#ifndef KARUSH_BLOCK_LIMITS
#define KARUSH_BLOCK_LIMITS
#endif
inline constexpr BlockLimits kBlockLimits{KARUSH_BLOCK_LIMITS};

/// The kernel between some rows on the device, the members, and those or other rows, the targets.
/// It is computed in blocks and never kept. Several threads may use it at once, each with a stream.
class DeviceKernel {
 public:
  using GiveUp = std::function<bool()>;

  /// The source must outlive this. Only `Real` = float needs the rows' largest ‖x‖².
  DeviceKernel(const RowSource& source, double largest_squared_norm, ThreadPool& pool)
      : source_(source),
        half_scale_(scale_for_halves(largest_squared_norm)),
        rows_(source, streams_, pool) {}

  [[nodiscard]] Streams& streams() const { return streams_; }
  [[nodiscard]] const DeviceRows& rows() const { return rows_; }

  /// K(rows, rows), with lines that are `stride` apart and padded with zeros.
  template <class Real>
  Array<Real> tile(std::span<const Index> rows, std::size_t stride, Stream& stream) const {
    Array<Real> values = stream.allocate<Real>(rows.size() * stride);
    stream.set_to_zero(values.get(), rows.size() * stride * sizeof(Real));
    const Dense<Real> block{values.get(), rows.size(), rows.size(), stride};
    const Members members = upload(rows, stream);
    multiply(members, members.selection, block, stream);
    to_kernel_values(members.selection, members.selection, block, stream);
    return values;
  }

  /// Σ coefficient · K(member, target) for each target. Unfinished once `give_up` returns true.
  template <class Real>
  std::vector<double> sums(std::span<const Index> members, std::span<const double> coefficients,
                           Selection targets, const GiveUp& give_up, Stream& stream) const {
    // Coefficients of at most 1 fit float32, and a power of two changes no digit.
    double largest = std::numeric_limits<double>::min();
    for (const double value : coefficients) largest = std::max(largest, std::abs(value));
    const double unit = std::ldexp(1.0, std::ilogb(largest));
    const Array<double> weights = stream.upload(coefficients);
    const KernelParameters<Real> kernel = source_.encoding()->parameters<Real>();
    const auto add = [&](const Block<Real>& block, double* sums) {
      const auto terms =
          make_terms<Real>(block.members, weights.get() + block.first_member, unit, stream);
      visit_kernel(kernel.type, [&]<class Definition>(Definition /*definition*/) {
        add_kernel_sums<Definition>(kernel, terms.get(), unit, block.targets, block.products, sums,
                                    stream);
      });
    };
    return sum_blocks<Real>(members, targets, 1, add, give_up, stream);
  }

  /// The same in float64, for several functions whose coefficients are given member by member. The
  /// sums come target by target.
  std::vector<double> many_sums(std::span<const Index> members,
                                std::span<const double> coefficients, std::size_t functions,
                                Selection targets, const GiveUp& give_up, Stream& stream) const {
    const Array<double> weights = stream.upload(coefficients);
    const auto add = [&](const Block<double>& block, double* sums) {
      to_kernel_values(block.members, block.targets, block.products, stream);
      const Dense<double> some{weights.get() + block.first_member * functions, block.members.size,
                               functions};
      stream.multiply(1.0, block.products.transposed(), some,
                      Dense<double>{sums, block.targets.size, functions}, true);
    };
    return sum_blocks<double>(members, targets, functions, add, give_up, stream);
  }

 private:
  struct Members {
    Selection selection;
    Array<Index> rows;
    DeviceIndex rare;
  };

  template <class Real>
  struct Block {
    std::size_t first_member;
    Selection members;
    Selection targets;
    Dense<Real> products;
  };

  Members upload(std::span<const Index> members, Stream& stream) const {
    Array<Index> rows = stream.upload(members);
    const EncodedRows<double>* stored = source_.stored();
    return {.selection = rows_.select(rows, members.size()),
            .rows = std::move(rows),
            .rare = {stored != nullptr ? InvertedIndex(*stored, members) : InvertedIndex<double>(),
                     stream}};
  }

  template <class Real>
  void multiply(const Members& members, Selection targets, Dense<Real> block,
                Stream& stream) const {
    const bool differences = source_.encoding()->layout == Layout::differences;
    const bool overlaps = takes_overlaps(source_.encoding()->kernel);
    if (differences || overlaps || targets.depth == 0)
      stream.set_to_zero(block.values, block.rows * block.stride * sizeof(Real));
    for (std::size_t first = 0; first < targets.depth; first += kBlockLimits.columns) {
      const Slice slice{first, std::min(kBlockLimits.columns, targets.depth - first)};
      if (differences || overlaps) {
        add_comparisons(members.selection, targets, slice, differences, overlaps, block, stream);
      } else {
        add_products(members.selection, targets, slice, half_scale_, block, stream);
      }
    }
    members.rare.add_products(targets, overlaps, block, stream);
  }

  template <class Real>
  void to_kernel_values(Selection members, Selection targets, Dense<Real> block,
                        Stream& stream) const {
    const KernelParameters<Real> kernel = source_.encoding()->parameters<Real>();
    visit_kernel(kernel.type, [&]<class Definition>(Definition /*definition*/) {
      apply_kernel<Definition>(kernel, members, targets, block, stream);
    });
  }

  /// Calls `add(block, the sums of its targets)` for each block, and returns all the sums.
  template <class Real, class Add>
  std::vector<double> sum_blocks(std::span<const Index> members, Selection targets,
                                 std::size_t functions, const Add& add, const GiveUp& give_up,
                                 Stream& stream) const {
    const std::size_t count = targets.size * functions;
    const Array<double> sums = stream.allocate<double>(count);
    stream.set_to_zero(sums.get(), count * sizeof(double));
    const std::size_t lines = std::min(members.size(), kBlockLimits.members);
    const std::size_t longest = std::max(lines, std::min(targets.depth, kBlockLimits.columns)) + 1;
    const std::size_t stride =
        round_up(std::min(kBlockLimits.numbers / longest + 1, targets.size), 8 * kAlignment);
    const Array<Real> products = stream.allocate<Real>(lines * stride);
    for (std::size_t m = 0; m < members.size(); m += lines) {
      if (m > 0) stream.wait();  // Or the device would go on long after the call was stopped.
      if (give_up()) break;
      const Members some = upload(members.subspan(m, std::min(lines, members.size() - m)), stream);
      for (std::size_t t = 0; t < targets.size; t += stride) {
        const Selection part = targets.part(t, stride);
        const Dense<Real> block{products.get(), some.selection.size, part.size, stride};
        multiply(some, part, block, stream);
        add(Block<Real>{m, some.selection, part, block}, sums.get() + t * functions);
      }
    }
    return stream.download(sums, count);
  }

  const RowSource& source_;
  double half_scale_;
  mutable Streams streams_;
  DeviceRows rows_;
};

}  // namespace karush::cuda
