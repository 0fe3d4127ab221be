#include "progress.h"

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

#include "base/require.h"

namespace karush::cli {
namespace {

std::atomic<int> interrupts = 0;  // NOLINT(*-avoid-non-const-global-variables): for the handler

void count_interrupt(int /*signal*/) { ++interrupts; }

}  // namespace

ProgressBar::ProgressBar(const CommonArguments& common) : control_(common.control()) {
  const bool visible = !common.quiet && isatty(STDERR_FILENO) != 0;
  control_.progress = [this, visible](const Progress& progress) {
    if (visible && progress.seconds > 0.2) draw(progress);
    if (interrupts == 0) return Action::proceed;
    return interrupts == 1 ? Action::stop : Action::abandon;
  };
  std::signal(SIGINT, count_interrupt);
}

ProgressBar::~ProgressBar() {
  std::signal(SIGINT, SIG_DFL);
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

bool was_interrupted() { return interrupts > 0; }

}  // namespace karush::cli
