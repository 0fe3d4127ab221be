#include "libsvm/tools.h"

#include <filesystem>
#include <iostream>

#include "report.h"
#include "utf8_path.h"

namespace karush::cli {

std::optional<ExitCode> run_libsvm_tool(const std::vector<std::string>& command_line) {
  for (std::size_t i = 0; i < std::min<std::size_t>(command_line.size(), 2); ++i) {
    for (const LibsvmTool& tool : kLibsvmTools) {
      if (utf8_path(command_line[i]).stem() != tool.name) continue;
      try {
        tool.run(Flags(std::span(command_line).subspan(i + 1)));
        flush_output();
        return ExitCode::success;
      } catch (const Usage& usage) {
        std::cout << usage.what();
        return usage.asked ? ExitCode::success : ExitCode::failure;
      } catch (const InputError& error) {
        return complain(error.what(), ExitCode::failure);  // LIBSVM's one code for every error.
      }
    }
  }
  return std::nullopt;
}

}  // namespace karush::cli
