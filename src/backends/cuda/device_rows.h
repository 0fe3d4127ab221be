#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/cuda/cuda.h"
#include "backends/cuda/stream.h"
#include "kernel/encoding/row_source.h"

namespace karush::cuda {

/// Lends a stream to each thread that asks, so that pairs of classes or folds share the GPU that
/// was current when this was made.
class Streams {
 public:
  /// Waits for a free stream, and returns `action(stream)`.
  template <class Action>
  auto use(const Action& action) {
    select_device(device_);
    const std::unique_ptr<Stream, GiveBack> stream(borrow(), {this});
    return action(*stream);
  }

 private:
  /// Each stream in use holds a block of kernel values, so this bounds the memory.
  static constexpr std::size_t kMostStreams = 16;

  struct GiveBack {
    Streams* streams;
    void operator()(Stream* stream) const {
      const std::scoped_lock lock(streams->mutex_);
      streams->idle_.push_back(stream);
      streams->given_back_.notify_one();
    }
  };

  Stream* borrow() {
    std::unique_lock lock(mutex_);
    given_back_.wait(lock, [&] { return !idle_.empty() || all_.size() < kMostStreams; });
    if (idle_.empty()) return &all_.emplace_back(memory_);
    Stream* stream = idle_.back();
    idle_.pop_back();
    return stream;
  }

  int device_ = current_device();
  MemoryPool memory_;
  std::deque<Stream> all_;
  std::vector<Stream*> idle_;
  std::mutex mutex_;
  std::condition_variable given_back_;
};

struct RareEntry {
  Index column;
  double value;
};

/// Some of the rows of a `DeviceRows`, as a loop on the device sees them.
struct Selection {
  const double* all_common;
  std::size_t depth;
  const double* squared_norms;
  /// Null if no row has a rare entry.
  const RareEntry* rare;
  const std::size_t* rare_starts;
  /// The chosen rows, on the device.
  const Index* rows;
  std::size_t size;

  [[nodiscard]] constexpr const double* common(std::size_t i) const {
    return all_common + rows[i] * depth;
  }
  [[nodiscard]] constexpr double squared_norm(std::size_t i) const {
    return squared_norms[rows[i]];
  }

  [[nodiscard]] Selection part(std::size_t begin, std::size_t most) const {
    Selection some = *this;
    some.rows += begin;
    some.size = std::min(most, size - begin);
    return some;
  }
};

/// Encoded rows on the device, in float64: the common columns dense, and the rare ones in CSR.
/// Requires an encoding without integers.
class DeviceRows {
 public:
  /// For this stream's use alone.
  DeviceRows(const EncodedRows<double>& rows, Stream& stream)
      : DeviceRows(*rows.encoding(), rows.size(), &rows, stream) {
    const std::vector<Index> all = all_indices(rows.size());
    for (std::size_t first = 0; first < all.size(); first += piece_rows()) {
      const std::size_t count = std::min(piece_rows(), all.size() - first);
      copy_common(rows, std::span(all).subspan(first, count), first, stream);
    }
  }

  /// For the use of any of the streams, which must outlive the rows.
  DeviceRows(const RowSource& source, Streams& streams, ThreadPool& pool)
      : DeviceRows(streams.use([&](Stream& stream) {
          DeviceRows rows(*source.encoding(), source.size(), source.stored(), stream);
          stream.wait();
          return rows;
        })) {
    const std::vector<Index> all = all_indices(source.size());
    pool.run_ranges(all.size(), piece_rows(), [&](std::size_t begin, std::size_t end) {
      const auto some = source.select<double>(std::span(all).subspan(begin, end - begin), pool);
      streams.use([&](Stream& stream) {
        copy_common(*some.rows, some.members, begin, stream);
        stream.wait();
      });
    });
  }

  [[nodiscard]] Selection select(const Array<Index>& rows, std::size_t size) const {
    return {.all_common = common_.get(),
            .depth = depth_,
            .squared_norms = squared_norms_.get(),
            .rare = rare_.get(),
            .rare_starts = rare_starts_.get(),
            .rows = rows.get(),
            .size = size};
  }

 private:
  /// Leaves the common columns unwritten. Only rows that are `stored` can have rare entries.
  DeviceRows(const Encoding& encoding, std::size_t size, const EncodedRows<double>* stored,
             Stream& stream)
      : depth_(encoding.columns.size()),
        common_(stream.allocate<double>(size * depth_)),
        squared_norms_(stream.allocate<double>(size)) {
    std::vector<RareEntry> entries;
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 0; stored != nullptr && i < size; ++i) {
      const auto [values, slots, count] = (*stored)[i].rare;
      for (std::size_t k = 0; k < count; ++k) entries.push_back({slots[k], values[k]});
      starts.push_back(entries.size());
    }
    if (entries.empty()) return;
    rare_ = stream.upload(entries);
    rare_starts_ = stream.upload(starts);
  }

  /// A piece stays in the processor's cache while it is packed and sent.
  [[nodiscard]] std::size_t piece_rows() const { return (std::size_t{1} << 17) / (depth_ + 1) + 1; }

  /// Makes the members the rows from `first` on.
  void copy_common(const EncodedRows<double>& rows, std::span<const Index> members,
                   std::size_t first, Stream& stream) {
    std::vector<double> dense(members.size() * depth_);
    std::vector<double> norms;
    for (const Index member : members) {
      const auto [values, slots, count] = rows[member].common;
      double* line = dense.data() + norms.size() * depth_;
      if (slots == nullptr) std::copy_n(values, count, line);
      for (std::size_t k = 0; slots != nullptr && k < count; ++k) line[slots[k]] = values[k];
      norms.push_back(rows[member].squared_norm);
    }
    stream.copy_in(dense.data(), common_.get() + first * depth_, dense.size() * sizeof(double));
    stream.copy_in(norms.data(), squared_norms_.get() + first, norms.size() * sizeof(double));
  }

  std::size_t depth_;
  Array<double> common_;
  Array<double> squared_norms_;
  Array<RareEntry> rare_;
  Array<std::size_t> rare_starts_;
};

}  // namespace karush::cuda
