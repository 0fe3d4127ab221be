#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "karush/error.h"

namespace karush {

/// fmt's formatter, compiled once instead of in every file.
std::string format_erased(fmt::string_view pattern, fmt::format_args args);

/// Like `fmt::format`. No locale affects it.
template <class... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... args) {
#if FMT_VERSION >= 100000
  return format_erased(pattern.get(), fmt::make_format_args(args...));
#else
  return format_erased(pattern, fmt::make_format_args(args...));
#endif
}

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(fmt::format_string<const Args&...> message,
                                                   const Args&... args) {
  throw InputError(text(message, args...));
}

/// Throws `InputError` unless the condition holds.
template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> message, const Args&... args) {
  if (!condition) refuse(message, args...);
}

/// Runs the action, and puts the name of a file or an argument before any `InputError`'s message.
template <class Action>
auto with_context(std::string_view name, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{}: {}", name, error.what());
  }
}

}  // namespace karush
