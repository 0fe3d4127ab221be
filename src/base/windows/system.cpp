#include "base/system.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <cstdio>

#include "base/buffer.h"

namespace karush {

// Large pages need a privilege that programs seldom have.
void prefer_huge_pages(void* /*start*/, std::size_t /*bytes*/) {}

std::size_t cores_in_affinity_mask() {
  DWORD_PTR process = 0;
  DWORD_PTR machine = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &process, &machine);
  // The mask is empty if the process spans several groups of 64 cores.
  return process != 0 ? std::popcount(process) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

std::from_chars_result double_from_chars(const char* start, const char* end, double& value) {
  return std::from_chars(start, end, value);
}

void prepare_standard_streams() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // The console outlives the process.
  static const UINT old_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(old_code_page); });
}

bool standard_output_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode) != 0;
}

bool standard_error_is_terminal() {
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) != 0 &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

// There is no /dev/stdout, and a file that the shell holds open cannot be replaced.
bool is_standard_output(const std::filesystem::path& /*path*/) { return false; }

void handle_interrupts(void (*handler)(int signal)) {
  // `std::signal` would forget the handler each time that it ran.
  static std::atomic<void (*)(int)> current = nullptr;
  if (current.exchange(handler) != nullptr) return;
  const auto on_event = [](DWORD event) -> BOOL {
    current.load()(event == CTRL_C_EVENT ? SIGINT : SIGTERM);
    return TRUE;
  };
  SetConsoleCtrlHandler(on_event, TRUE);
}

void end_by_signal(int /*signal*/) { ExitProcess(CONTROL_C_EXIT); }

}  // namespace karush
