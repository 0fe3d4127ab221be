#include "base/thread_pool.h"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <limits>
#include <string>
#include <system_error>

#include "base/numbers.h"
#include "base/system.h"
#include "base/text.h"

namespace karush {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

/// The quota of one control group. With none, version 2 writes "max" and version 1 writes -1.
std::size_t group_quota(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : kUnlimited;
}

std::size_t environment_limit() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long threads = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return threads > 0 ? threads : kUnlimited;
}

using namespace std::chrono_literals;

/// Several times what it takes to start and join a thread, so that a short call starts none.
constexpr auto kTimeBeforeWorkers = 300us;

/// The gaps between a solver's jobs are shorter than a sleep and a wake-up take.
template <class Ready>
void spin_until(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + 1ms;
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

Monitor::Monitor(const Control& control) : control_(control) {
  require(control.time_limit >= 0, "time_limit must be 0 or more seconds, not {}",
          control.time_limit);
}

void Monitor::poll() {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (seconds >= control_.time_limit && !stopped()) reason_ = Status::time_limit;

  if (!control_.progress || std::this_thread::get_id() != caller_) return;
  if (seconds < next_callback_ || abandoned_) return;
  next_callback_ = seconds + control_.progress_interval;
  const Action action = control_.progress({.seconds = seconds,
                                           .iterations = iterations_,
                                           .kkt_violation = violation_,
                                           .share_done = guess_share_done()});
  if (action == Action::abandon) abandon();
  if (action == Action::stop && !stopped()) reason_ = Status::cancelled;
}

double Monitor::guess_share_done() {
  double share = static_cast<double>(problems_done_) / static_cast<double>(problems_);
  if (const double violation = violation_; problems_ == 1 && std::isfinite(violation)) {
    // The violation falls about geometrically, so its logarithm tracks the time.
    worst_violation_ = std::max(worst_violation_, violation);
    share = std::log(worst_violation_ / violation) / std::log(worst_violation_ / goal_);
  }
  if (share > share_done_) share_done_ = std::min(share, 1.0);
  return share_done_;
}

void Monitor::abandon() {
  reason_ = Status::cancelled;
  abandoned_ = true;
}

std::size_t cpu_quota(const std::filesystem::path& root) {
  const std::filesystem::path version_2 = root / "sys/fs/cgroup";
  std::size_t least = kUnlimited;
  // Each line is "number:controllers:path", and version 2 lists no controllers (cgroups(7)).
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::filesystem::path mount = controllers.empty() ? version_2 : version_2 / "cpu";
    // A container may have one of the path's ancestors mounted as the root, so the path is tried
    // without each number of its leading folders.
    const std::filesystem::path group = std::filesystem::path(path).relative_path();
    least = std::min(least, group_quota(mount));
    std::error_code ignored;
    for (auto first = group.begin(); first != group.end(); ++first) {
      std::filesystem::path folder = mount;
      std::size_t along = kUnlimited;
      for (auto name = first; name != group.end(); ++name)
        along = std::min(along, group_quota(folder /= *name));
      if (!std::filesystem::is_directory(folder, ignored)) continue;
      least = std::min(least, along);
      break;
    }
  }
  return least;
}

std::size_t available_cores() {
  // Reading the quota takes as long as a small fit.
  static constinit std::atomic<std::size_t> quota = 0;
  if (quota == 0) quota = cpu_quota("/");
  return std::min({cores_in_affinity_mask(), quota.load(), environment_limit()});
}

struct ThreadPool::Job {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure{};

  /// Runs `action`. The first exception is kept, and stops the other threads.
  template <class Callable>
  void guard(Monitor& monitor, const Callable& action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
      monitor.abandon();
    }
  }
};

ThreadPool::ThreadPool(const Control& control)
    : monitor_(control), device_(control.device), size_(control.threads) {
  require(control.threads >= 0, "threads must be 0 (all cores) or more, not {}", control.threads);
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    ++generation_;
  }
  posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

std::size_t ThreadPool::size() {
  if (size_ == 0) size_ = available_cores();
  return size_;
}

void ThreadPool::run(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (sharing_ || count < 2 || size_ == 1) {
    for (std::size_t i = 0; i < count; ++i) {
      task(i);
      if (count > 1) monitor_.poll();
    }
    return;
  }
  const auto begun = std::chrono::steady_clock::now();
  std::size_t done = 0;
  for (; done < count && !worth_sharing(begun, done, count - done); ++done) {
    task(done);
    monitor_.poll();
  }
  if (done == count) return;
  start_workers(std::min(size(), count - done) - 1);
  Job job{.task = task, .count = count, .next = done};
  {
    const std::scoped_lock lock(mutex_);
    job_ = &job;
    sharing_ = true;
    ++generation_;
  }
  posted_.notify_all();
  work_on(job);
  wait_for_workers(job);
  sharing_ = false;
  if (job.failure) std::rethrow_exception(job.failure);
}

bool ThreadPool::worth_sharing(std::chrono::steady_clock::time_point begun, std::size_t done,
                               std::size_t left) {
  const auto now = std::chrono::steady_clock::now();
  const auto expected_end =
      now + (now - begun) * static_cast<double>(left) / std::max<double>(done, 1);
  return left > 1 && (!workers_.empty() || expected_end - start_ > kTimeBeforeWorkers) &&
         size() > 1;
}

void ThreadPool::start_workers(std::size_t count) {
  // MinGW's threads do not inherit the floating-point environment, whose precision changes `exp`.
  std::fenv_t callers{};
  std::fegetenv(&callers);
  const auto work = [this, callers] {
    std::fesetenv(&callers);
    worker_loop();
  };
  try {
    while (workers_.size() < count) workers_.emplace_back(work);
  } catch (const std::system_error&) {
    size_ = workers_.size() + 1;  // Fewer threads give the same result.
  }
}

void ThreadPool::work_on(Job& job) {
  job.guard(monitor_, [&] {
    for (std::size_t i = job.next++; i < job.count && !job.failed; i = job.next++) {
      job.task(i);
      monitor_.poll();
    }
  });
}

void ThreadPool::wait_for_workers(Job& job) {
  const auto idle = [&] { return busy_workers_ == 0; };
  spin_until(idle);
  std::unique_lock lock(mutex_);
  job_ = nullptr;
  while (!finished_.wait_for(lock, 20ms, idle)) {
    lock.unlock();
    job.guard(monitor_, [&] { monitor_.poll(); });
    lock.lock();
  }
}

void ThreadPool::worker_loop() {
  for (std::uint64_t seen = 0;;) {
    const auto has_changed = [&] { return generation_ != seen; };
    spin_until(has_changed);
    std::unique_lock lock(mutex_);
    posted_.wait(lock, has_changed);
    seen = generation_;
    if (closing_) return;
    Job* job = job_;
    if (job == nullptr) continue;
    ++busy_workers_;
    lock.unlock();
    work_on(*job);
    lock.lock();
    --busy_workers_;
    lock.unlock();
    finished_.notify_one();
  }
}

}  // namespace karush
