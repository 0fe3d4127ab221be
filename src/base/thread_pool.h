#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/monitor.h"
#include "base/numbers.h"
#include "karush/control.h"

namespace karush {

/// The threads of one call, and its monitor. Workers start once the call has lasted long enough to
/// repay them, and end with the call, because a pool that outlived it would hang after `fork`.
class ThreadPool {
 public:
  explicit ThreadPool(const Control& control);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] Device device() const { return device_; }

  /// The number of threads, the caller included.
  std::size_t size();

  /// Runs `task(0)` … `task(count - 1)`, in any order, and rethrows the first exception.
  /// Inside a task that runs beside others, it is a plain loop.
  void run(std::size_t count, const std::function<void(std::size_t)>& task);

  /// Runs `task(begin, end)` over [0, count) in pieces of `piece`, which start at its multiples.
  template <class Task>
  void run_ranges(std::size_t count, std::size_t piece, const Task& task) {
    run(divide_up(count, piece),
        [&](std::size_t i) { task(i * piece, std::min(count, (i + 1) * piece)); });
  }

 private:
  struct Job;

  bool worth_sharing(std::size_t count);
  void start_workers(std::size_t count);
  void work_on(Job& job);
  void wait_for_workers(Job& job);
  void worker_loop();

  Monitor monitor_;
  Device device_;
  std::size_t size_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  Job* job_ = nullptr;
  bool sharing_ = false;
  bool closing_ = false;
  std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<std::size_t> busy_workers_ = 0;
};

}  // namespace karush
