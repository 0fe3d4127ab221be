#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/cuda.h"
#include "backends/cuda/stream.h"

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

}  // namespace karush::cuda
