#include "base/monitor.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"

namespace karush {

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

}  // namespace karush
