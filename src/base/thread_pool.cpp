#include "base/thread_pool.h"

#include <chrono>
#include <exception>
#include <system_error>

#include "base/cores.h"
#include "base/require.h"

namespace karush {
namespace {

using namespace std::chrono_literals;

constexpr double kNanosecondsToStartThreads = 400'000;
constexpr double kNanosecondsToShareWork = 20'000;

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

  /// Runs `action`. The first exception is kept, and makes everyone else give up.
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
    ++postings_;
  }
  posted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

std::size_t ThreadPool::size() {
  if (size_ == 0) size_ = available_cores();
  return size_;
}

void ThreadPool::run(std::size_t count, double nanoseconds,
                     const std::function<void(std::size_t)>& task) {
  if (!worth_sharing(count, nanoseconds)) {
    for (std::size_t i = 0; i < count; ++i) {
      task(i);
      monitor_.poll();
    }
    return;
  }
  start_workers(std::min(size(), count) - 1);
  Job job{.task = task, .count = count};
  {
    const std::scoped_lock lock(mutex_);
    job_ = &job;
    sharing_ = true;
    ++postings_;
  }
  posted_.notify_all();
  work_on(job);
  wait_for_helpers(job);
  sharing_ = false;
  if (job.failure) std::rethrow_exception(job.failure);
}

bool ThreadPool::worth_sharing(std::size_t count, double nanoseconds) {
  if (sharing_ || count < 2) return false;
  const double threshold = helpers_.empty() ? kNanosecondsToStartThreads : kNanosecondsToShareWork;
  return nanoseconds >= threshold && size() > 1;
}

void ThreadPool::start_workers(std::size_t count) {
  try {
    while (helpers_.size() < count) helpers_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    size_ = helpers_.size() + 1;  // Fewer threads give the same result.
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

void ThreadPool::wait_for_helpers(Job& job) {
  const auto idle = [&] { return helpers_at_work_ == 0; };
  spin_until(idle);
  std::unique_lock lock(mutex_);
  job_ = nullptr;
  while (!finished_.wait_for(lock, 20ms, idle)) {
    lock.unlock();
    job.guard(monitor_, [&] { monitor_.poll(); });
    lock.lock();
  }
}

void ThreadPool::serve() {
  for (std::uint64_t seen = 0;;) {
    const auto news = [&] { return postings_ != seen; };
    spin_until(news);
    std::unique_lock lock(mutex_);
    posted_.wait(lock, news);
    seen = postings_;
    if (closing_) return;
    Job* job = job_;
    if (job == nullptr) continue;
    ++helpers_at_work_;
    lock.unlock();
    work_on(*job);
    lock.lock();
    --helpers_at_work_;
    lock.unlock();
    finished_.notify_one();
  }
}

}  // namespace karush
