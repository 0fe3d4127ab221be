#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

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
  void finish_problem() { ++problems_done_; }
  /// `goal` is the violation that the solver is heading for.
  void record(std::int64_t new_iterations, double violation, double goal) {
    iterations_ += new_iterations;
    violation_ = violation;
    goal_ = goal;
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
  std::atomic<std::size_t> problems_done_ = 0;
  std::atomic<std::int64_t> iterations_ = 0;
  std::atomic<double> violation_ = kInfinity;
  std::atomic<double> goal_ = 0;
  std::atomic<Status> reason_ = Status::optimal;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace karush
