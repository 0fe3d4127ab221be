#pragma once

// What every reader of a text format needs. Nothing here depends on the locale.

#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/require.h"

namespace karush {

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

}  // namespace karush
