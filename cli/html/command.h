#pragma once

#include <string>

#include "commands.h"

namespace karush::cli {

struct ReportArguments : DataArguments {
  std::string output;
  bool show_rows = false;
};

/// Writes one HTML page on how well the model predicts the data.
ExitCode run(const ReportArguments& arguments, const CommonArguments& common);

}  // namespace karush::cli
