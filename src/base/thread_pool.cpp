#include "base/thread_pool.h"

#include <chrono>
#include <exception>
#include <system_error>

#include "base/cores.h"
#include "base/require.h"

namespace karush {
namespace {

using namespace std::chrono_literals;

/// Several times what it takes to start and join a thread, so that a short call starts none.
constexpr auto kTimeBeforeWorkers = 400us;

/// The gaps between a solver's jobs are shorter than a sleep and a wake-up take.
template <class Ready>
void spin_until(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + 1ms;
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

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
  std::size_t done = 0;
  for (; done < count && !worth_sharing(count - done); ++done) {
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

bool ThreadPool::worth_sharing(std::size_t count) {
  if (sharing_ || count < 2 || size_ == 1) return false;
  return std::chrono::steady_clock::now() - start_ > kTimeBeforeWorkers && size() > 1;
}

void ThreadPool::start_workers(std::size_t count) {
  try {
    while (workers_.size() < count) workers_.emplace_back([this] { worker_loop(); });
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
