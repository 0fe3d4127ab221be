#pragma once

// Replacements for LIBSVM's three programs, with their flags, files and result lines.

#include <array>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "commands.h"

namespace karush::cli {

/// Ends a tool with its help text.
struct Usage : std::runtime_error {
  Usage(const char* help, bool was_asked) : std::runtime_error(help), asked(was_asked) {}

  bool asked;
};

/// LIBSVM's command lines: flags with their values, and then files. A value may start with a minus,
/// and so may the label within a flag such as -w-1. Throws `InputError`.
class Flags {
 public:
  explicit Flags(std::span<const std::string> words) : rest_(words) {}

  /// The next flag, or nothing once the files are reached.
  std::optional<std::string> next(const char* help) {
    if (rest_.empty() || rest_[0].size() < 2 || rest_[0][0] != '-') return std::nullopt;
    flag_ = word();
    if (flag_ == "--help") throw Usage(help, true);
    return flag_;
  }

  std::string word() {
    require(!rest_.empty(), "{} needs a value", flag_);
    return std::exchange(rest_, rest_.subspan(1))[0];
  }

  double number() {
    const std::string value = word();
    if (lower_case(value) == "inf") return std::numeric_limits<double>::infinity();
    const std::optional<double> parsed = parse_finite(value);
    if (!parsed) refuse("{} takes a number, not {}", flag_, excerpt(value));
    return *parsed;
  }

  std::size_t whole(std::size_t least, std::size_t most) {
    return whole(flag_, number(), least, most);
  }

  static std::size_t whole(std::string_view flag, double value, std::size_t least,
                           std::size_t most) {
    require(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
                value == static_cast<double>(static_cast<std::size_t>(value)),
            "{} takes a whole number from {} to {}, not {}", flag, least, most, value);
    return static_cast<std::size_t>(value);
  }

  [[noreturn]] void refuse_unknown() const { refuse("unknown option {}", excerpt(flag_)); }

  [[nodiscard]] std::span<const std::string> files(std::size_t fewest, std::size_t most,
                                                   const char* help) const {
    if (rest_.size() < fewest || rest_.size() > most) throw Usage(help, false);
    return rest_;
  }

 private:
  std::span<const std::string> rest_;
  std::string flag_;
};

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
