#include "base/system.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

#include "base/buffer.h"

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace karush {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

std::size_t cores_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

std::from_chars_result double_from_chars(const char* start, const char* end, double& value) {
#ifdef __cpp_lib_to_chars
  return std::from_chars(start, end, value);
#else
  // The C library rounds correctly too. It needs a terminating null, and must not be shown blanks,
  // a plus sign or hexadecimal, which it would accept.
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string_view rest(start, end - start);
  const std::string word(rest.substr(0, rest.find_first_not_of("0123456789.eE+-")));
  char* stop = nullptr;
  errno = 0;
  const double number = strtod_l(word.c_str(), &stop, c_locale);
  if (stop == word.c_str() || word[0] == '+') return {start, std::errc::invalid_argument};
  const char* next = start + (stop - word.c_str());
  if (errno == ERANGE && (number == 0 || std::isinf(number))) {
    return {next, std::errc::result_out_of_range};
  }
  value = number;
  return {next, std::errc{}};
#endif
}

void prepare_standard_streams() {}  // They pass bytes unchanged already.

bool standard_output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) != 0; }

bool is_standard_output(const std::filesystem::path& path) {
  struct stat output{};
  struct stat standard{};
  return stat(path.c_str(), &output) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         output.st_dev == standard.st_dev && output.st_ino == standard.st_ino &&
         !S_ISCHR(output.st_mode);
}

void handle_interrupts(void (*handler)(int signal)) {
  struct sigaction action{};  // Without SA_RESTART, so that a wait for a pipe's reader ends.
  action.sa_handler = handler;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
}

void end_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace karush
