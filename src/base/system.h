#pragma once

// What differs between systems. posix/ and windows/ each define all of this, and also
// `prefer_huge_pages` (buffer.h), `AtomicFile`, `require_writable` and `would_replace_content`
// (files.h).

#include <charconv>
#include <cstddef>
#include <filesystem>

namespace karush {

/// The number of cores that the system lets this process run on.
std::size_t cores_in_affinity_mask();

/// `std::from_chars` for a finite double, which libc++ has only from version 20.
std::from_chars_result double_from_chars(const char* start, const char* end, double& value);

// The rest is for the command. The library leaves the process's streams and signals alone.

/// Makes the standard streams pass bytes unchanged, and a terminal show them as UTF-8.
void prepare_standard_streams();

bool standard_output_is_terminal();

/// Whether standard error is a terminal that follows ANSI escape codes.
bool standard_error_is_terminal();

/// Whether writing to the path would write to the file or pipe that is standard output.
bool is_standard_output(const std::filesystem::path& path);

/// From now on Ctrl-C calls the handler with SIGINT, and a request to end with SIGTERM.
void handle_interrupts(void (*handler)(int signal));

/// Ends the process as if the signal had no handler. A handler may call it.
void end_by_signal(int signal);

}  // namespace karush
