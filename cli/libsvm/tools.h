#pragma once

// Replacements for LIBSVM's three programs, with their flags, files and result lines.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "commands.h"
#include "libsvm/flags.h"

namespace karush::cli {

void svm_train(Flags flags);
void svm_predict(Flags flags);
void svm_scale(Flags flags);

struct LibsvmTool {
  const char* name;
  const char* summary;
  void (*run)(Flags);
};

inline constexpr std::array kLibsvmTools{
    LibsvmTool{"svm-train", "Train, with LIBSVM's flags and model files", svm_train},
    LibsvmTool{"svm-predict", "Predict, with LIBSVM's flags and model files", svm_predict},
    LibsvmTool{"svm-scale", "Scale features, with LIBSVM's flags and range files", svm_scale}};

/// Runs the tool that the program or its first argument is named after, if there is one.
std::optional<ExitCode> run_libsvm_tool(const std::vector<std::string>& command_line);

}  // namespace karush::cli
