#include "progress.h"

#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

#include "base/require.h"
#include "base/system.h"

namespace karush::cli {
namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): for the signal handler
std::atomic<int> interrupts = 0;
std::atomic<Action> requested_action = Action::proceed;
// NOLINTEND(*-avoid-non-const-global-variables)

/// A second SIGTERM does not abandon the check, as `timeout` always sends two.
void on_interrupt(int signal) {
  const int count = ++interrupts;
  if (count == 1) requested_action = Action::stop;
  if (count == 2 && signal == SIGINT) requested_action = Action::abandon;
  if (count > 2) end_by_signal(signal);
}

}  // namespace

ProgressBar::ProgressBar(const CommonArguments& common) : control_(common.control()) {
  const bool visible = !common.quiet && standard_error_is_terminal();
  control_.progress = [this, visible](const Progress& progress) {
    if (visible && progress.seconds > 0.2) draw(progress);
    return requested_action.load();
  };
  catch_interrupts();
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << "\r\033[K";
}

void ProgressBar::draw(const Progress& progress) {
  constexpr std::size_t kWidth = 30;
  if (!std::isfinite(progress.kkt_violation)) return;
  const auto filled = static_cast<std::size_t>(progress.share_done * kWidth);
  std::cerr << text("\r[{}{}] {:.1f} s, violation {:.1e}{}\033[K", std::string(filled, '#'),
                    std::string(kWidth - filled, '-'), progress.seconds, progress.kkt_violation,
                    interrupts > 0 ? ", stopping" : "");
  drawn_ = true;
}

void catch_interrupts() { handle_interrupts(on_interrupt); }

bool was_interrupted() { return interrupts > 0; }

}  // namespace karush::cli
