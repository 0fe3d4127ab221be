#pragma once

#include "commands.h"

namespace karush::cli {

/// Draws a bar on a terminal, and calls `catch_interrupts`. Through its `Control`, Ctrl-C or
/// SIGTERM ends iteration, and a second Ctrl-C the final check too.
class ProgressBar {
 public:
  explicit ProgressBar(const CommonArguments& common);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  [[nodiscard]] const Control& control() const { return control_; }

 private:
  void draw(const Progress& progress);

  Control control_;
  bool drawn_ = false;
};

/// From now on it takes three of Ctrl-C or SIGTERM to end the process, so that a result is saved.
void catch_interrupts();

/// Whether such a signal has been caught.
bool was_interrupted();

}  // namespace karush::cli
