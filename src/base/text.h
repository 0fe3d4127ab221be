#pragma once

// What every reader of a text format needs. Nothing here depends on the locale.

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 28;

/// Gives the lines of UTF-8 text, whichever of LF, CR LF and CR ends them, and counts them.
class LineReader {
 public:
  LineReader(std::istream& stream, std::string name) : stream_(stream), name_(std::move(name)) {}

  /// Valid until the next call. Throws `InputError` for bytes that are not text.
  std::optional<std::string_view> next();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t number() const { return number_; }

  /// Throws an `InputError` that names the file and the current line.
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<const Args&...> cause, const Args&... args) const {
    karush::refuse("{}, line {}: {}", name_, number_, text(cause, args...));
  }

 private:
  bool refill();

  std::istream& stream_;
  std::string name_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t number_ = 0;
  bool after_carriage_return_ = false;
};

/// Removes and returns the next run of characters other than spaces and tabs. Empty at the end.
inline std::string_view take_word(std::string_view& rest) {
  const auto is_blank = [&](std::size_t i) { return rest[i] == ' ' || rest[i] == '\t'; };
  std::size_t begin = 0;
  while (begin < rest.size() && is_blank(begin)) ++begin;
  std::size_t end = begin;
  while (end < rest.size() && !is_blank(end)) ++end;
  const std::string_view word = rest.substr(begin, end - begin);
  rest.remove_prefix(end);
  return word;
}

/// Without the spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view content);

/// Changes ASCII letters alone.
std::string lower_case(std::string_view word);

/// Requires a prefix in lower case.
bool starts_with_ignoring_case(std::string_view word, std::string_view prefix);

/// The whole word as a number. One too small for float64 is 0.
std::optional<double> parse_finite(std::string_view word);
std::optional<std::int64_t> parse_integer(std::string_view word);

/// Every word as a finite number. Throws `InputError` for one that is not.
std::vector<double> parse_numbers(std::string_view words);

/// A short, printable form of the user's bytes, for a message.
std::string excerpt(std::string_view word);

/// UTF-8 text with its control characters spelt out, so that a terminal shows it and no more.
std::string printable(std::string_view name);
/// The same in quotes, and cut if it is long.
std::string in_quotes(std::string_view name);

/// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun);

/// The first dozen items, and how many more there are.
std::string join_some(const std::vector<std::string>& items, std::string_view separator = ", ");

/// Requires that `to_string` is empty for the number past the last enumerator.
template <class Enum>
std::vector<std::string_view> names_of() {
  std::vector<std::string_view> names;
  while (!to_string(static_cast<Enum>(names.size())).empty()) {
    names.push_back(to_string(static_cast<Enum>(names.size())));
  }
  return names;
}

/// The enumerator at the name's index in `names`. Throws an `InputError` that lists them.
template <class Enum>
Enum parse_enum(std::string_view what, std::span<const std::string_view> names,
                std::string_view name) {
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
    choices.append(i > 0 ? ", " : "").append(names[i]);
  }
  refuse("{} must be one of {}, not '{}'", what, choices, name);
}

}  // namespace karush
