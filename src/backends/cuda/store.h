#pragma once

#include <thrust/system_error.h>

#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string>
#include <tuple>

#include "backends/cuda/blocks.h"
#include "backends/cuda/cuda.h"
#include "karush/error.h"

namespace karush::cuda {

/// The most numbers in any scratch array, beyond those of one row. Tests make it small.
#ifndef KARUSH_BLOCK_VALUES
#define KARUSH_BLOCK_VALUES (1 << 25)
#endif
inline constexpr std::size_t kBlockValues = KARUSH_BLOCK_VALUES;

/// Runs the action, and turns Thrust's exceptions into the library's.
template <class Action>
auto translating_errors(const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    throw Error(
        "the GPU has too little free memory for the rows, and for 1.5 GB of kernel values; use "
        "fewer rows or columns, or the device cpu");
  } catch (const thrust::system_error& error) {
    throw Error(std::string("the GPU failed: ") + error.what());
  }
}

/// Rows on the device, with the scratch memory to compute with them. One thread uses it at a time.
class Store {
 public:
  explicit Store(const EncodedRows<double>& rows)
      : encoding_(rows.encoding()),
        rare_columns_(rare_columns_of(rows)),
        rows_(rows, rare_columns_),
        makers_(BlockMaker<float>(*encoding_, rare_columns_.size(), products_),
                BlockMaker<double>(*encoding_, rare_columns_.size(), products_)) {}

  /// Every use of the store goes through this.
  template <class Action>
  auto use(const Action& action) {
    const std::scoped_lock lock(mutex_);
    select_device(device_);
    return translating_errors(action);
  }

  [[nodiscard]] const DeviceRows& rows() const { return rows_; }
  [[nodiscard]] const std::vector<Index>& rare_columns() const { return rare_columns_; }

  /// Calls `take(first left row, first right row, block)` for each block of K(the rows `targets` of
  /// `left`, the stored rows `members`), until it returns false.
  template <class Real, class Take>
  void for_each_block(const DeviceRows& left, const Index* targets, std::size_t count,
                      std::span<const Index> members, const Take& take) {
    const std::size_t depth = encoding_->columns.size();
    const std::size_t width = std::min<std::size_t>(
        {members.size(), 4096, kBlockValues / std::max(depth + 1, rare_columns_.size()) + 1});
    const std::size_t lines = kBlockValues / std::max(width, depth + 1) + 1;
    const Selection all_left = left.select(targets, count);
    const Selection all_right =
        rows_.select(upload(members.data(), members.size(), members_), members.size());
    for (std::size_t j = 0; j < members.size(); j += width) {
      const Selection right = all_right.part(j, width);
      for (std::size_t i = 0; i < count; i += lines) {
        const Selection some = all_left.part(i, lines);
        const Real* values = std::get<BlockMaker<Real>>(makers_).kernel_values(some, right);
        if (!take(i, j, Dense<Real>{values, some.size, right.size})) return;
      }
    }
  }

  /// Sums on the device, valid until the next call: for each target in turn, the value of each
  /// function whose coefficients are given, member by member. Unfinished if `give_up` returns true.
  template <class Real>
  const double* sums(const DeviceRows& left, const Index* targets, std::size_t count,
                     std::span<const Index> members, std::span<const double> coefficients,
                     std::size_t functions, const std::function<bool()>& give_up) {
    double* totals = room_for(totals_, count * functions);
    thrust::fill_n(thrust::device, totals, count * functions, 0.0);
    Weights<Real>& scratch = std::get<Weights<Real>>(weights_);
    const auto add_block = [&](std::size_t i, std::size_t j, Dense<Real> block) {
      if (i == 0) scratch.load(coefficients.subspan(j * functions), block.columns, functions);
      Real* parts = room_for(scratch.parts, block.rows * functions);
      products_.multiply(block, Dense<Real>{raw(scratch.lines), functions, block.columns}, parts);
      add_to(totals + i * functions, parts, block.rows * functions);
      return !give_up();
    };
    for_each_block<Real>(left, targets, count, members, add_block);
    return totals;
  }

  template <class Real>
  static void add_to(double* totals, const Real* parts, std::size_t count) {
    for_each_index(count, [=] KARUSH_ON_DEVICE(std::size_t i) { totals[i] += parts[i]; });
  }

 private:
  /// A block's coefficients, one line for each function, and its share of the sums.
  template <class Real>
  struct Weights {
    Array<Real> lines;
    Array<Real> parts;

    void load(std::span<const double> coefficients, std::size_t members, std::size_t functions) {
      std::vector<Real> transposed(members * functions);
      for (std::size_t i = 0; i < transposed.size(); ++i) {
        transposed[i % functions * members + i / functions] = static_cast<Real>(coefficients[i]);
      }
      upload(transposed.data(), transposed.size(), lines);
    }
  };

  std::mutex mutex_;
  int device_ = current_device();
  std::shared_ptr<const Encoding> encoding_;
  std::vector<Index> rare_columns_;
  DeviceRows rows_;
  Products products_;
  std::tuple<BlockMaker<float>, BlockMaker<double>> makers_;
  std::tuple<Weights<float>, Weights<double>> weights_;
  Array<Index> members_;
  Array<double> totals_;
};

}  // namespace karush::cuda
