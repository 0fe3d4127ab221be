#pragma once

#include "commands.h"

namespace karush::cli {

/// For as long as it lives, draws a bar on a terminal, and turns Ctrl-C into a request to stop:
/// the first ends iteration, and the second the final check too.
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

/// Whether a progress bar has met a Ctrl-C.
bool was_interrupted();

}  // namespace karush::cli
