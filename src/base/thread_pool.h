#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/numbers.h"
#include "karush/certificate.h"
#include "karush/control.h"

namespace karush {

/// Watches one call's clock and runs its progress callback. Any thread may use it, but only the
/// one that made it ever runs the callback.
class Monitor {
 public:
  explicit Monitor(const Control& control);

  /// Looks at the clock, and runs the callback if it is due.
  void poll();

  /// Whether iteration should end, as of the last poll.
  [[nodiscard]] bool stopped() const { return reason_ != Status::optimal; }
  /// Whether the final check should be skipped too.
  [[nodiscard]] bool abandoned() const { return abandoned_; }
  /// `time_limit` or `cancelled` once stopped, and `optimal` until then.
  [[nodiscard]] Status reason() const { return reason_; }
  void abandon();

  /// Of all the call's problems so far.
  [[nodiscard]] std::int64_t iterations() const { return iterations_; }

  void expect_problems(std::size_t count) { problems_ = count; }
  void finish_problems(std::size_t count) { problems_done_ += count; }
  /// `goal` is the violation that the solver is heading for.
  void record(std::int64_t new_iterations, double violation, double goal) {
    iterations_ += new_iterations;
    violation_.store(violation, std::memory_order_relaxed);
    goal_.store(goal, std::memory_order_relaxed);
  }

 private:
  using Clock = std::chrono::steady_clock;

  double guess_share_done();

  const Control& control_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point start_ = Clock::now();
  double next_callback_ = 0;
  double worst_violation_ = 0;
  double share_done_ = 0;
  std::size_t problems_ = 1;
  std::atomic<Status> reason_ = Status::optimal;
  std::atomic<bool> abandoned_ = false;
  /// All threads write these, so they have a cache line of their own.
  alignas(64) std::atomic<std::size_t> problems_done_ = 0;
  std::atomic<std::int64_t> iterations_ = 0;
  std::atomic<double> violation_ = kInfinity;
  std::atomic<double> goal_ = 0;
};

/// The cores this process may use: the least of the affinity mask, the container's CPU quota and
/// OMP_NUM_THREADS, which joblib sets in its workers.
std::size_t available_cores();

/// The least CPU quota, in whole cores, of this process's control group and its ancestors, or the
/// largest `size_t` if they have none. `root` holds proc/ and sys/.
std::size_t cpu_quota(const std::filesystem::path& root);

/// The threads of one call, and its monitor. Workers start once the call will last long enough to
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

  /// For the tasks that are `left`, after those `done` since `begun`.
  bool worth_sharing(std::chrono::steady_clock::time_point begun, std::size_t done,
                     std::size_t left);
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
