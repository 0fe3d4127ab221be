#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/system.h"

namespace karush {
namespace {

std::string_view without_plus(std::string_view word) {
  const bool plus = word.size() > 1 && word[0] == '+' && word[1] != '-';
  return word.substr(plus ? 1 : 0);
}

}  // namespace

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

std::optional<std::string_view> LineReader::next() {
  ++number_;
  if (start_ == buffer_.size() && !refill()) return std::nullopt;
  if (std::exchange(after_carriage_return_, false) && buffer_[start_] == '\n') {
    if (++start_ == buffer_.size() && !refill()) return std::nullopt;
  }
  std::size_t length = 0;
  do {
    // The terminating null ends this scan, as does a null in the file.
    length += std::strcspn(buffer_.c_str() + start_ + length, "\r\n");
    if (length > kMaxLineBytes) refuse("the line is longer than {} bytes", kMaxLineBytes);
  } while (start_ + length == buffer_.size() && refill());

  std::string_view line(buffer_.data() + start_, length);
  start_ += length;
  if (start_ < buffer_.size()) {
    if (buffer_[start_] == '\0')
      refuse("this has a NUL byte, so it is not UTF-8 text; is it compressed, or UTF-16?");
    after_carriage_return_ = buffer_[start_++] == '\r';
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

bool LineReader::refill() {
  constexpr std::size_t kChunkBytes = std::size_t{1} << 18;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kChunkBytes);
  stream_.read(buffer_.data() + kept, kChunkBytes);
  if (stream_.bad()) throw FileError(text("{}: cannot read line {}", name_, number_));
  buffer_.resize(kept + stream_.gcount());
  return buffer_.size() > kept;
}

std::string_view trimmed(std::string_view content) {
  const auto is_visible_ascii = [](char c) { return c > ' ' && c < '\x7F'; };
  if (content.empty() || (is_visible_ascii(content.front()) && is_visible_ascii(content.back())))
    return content;
  for (std::size_t before = 0; std::exchange(before, content.size()) != content.size();) {
    for (const std::string_view blank : {" ", "\t", "\u00A0"}) {
      if (content.starts_with(blank)) content.remove_prefix(blank.size());
      if (content.ends_with(blank)) content.remove_suffix(blank.size());
    }
  }
  return content;
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

bool starts_with_ignoring_case(std::string_view word, std::string_view prefix) {
  return lower_case(word.substr(0, prefix.size())) == prefix;
}

std::optional<double> parse_finite(std::string_view word) {
  word = without_plus(word);
  double value = 0;
  const auto [end, error] = double_from_chars(word.data(), word.data() + word.size(), value);
  if (end != word.data() + word.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    const std::size_t exponent = word.find_first_of("eE");
    if (exponent != std::string_view::npos && word[exponent + 1] == '-') return 0.0;
  }
  return error == std::errc{} && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view word) {
  word = without_plus(word);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && end == word.data() + word.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::vector<double> parse_numbers(std::string_view words) {
  std::vector<double> numbers;
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
    const std::optional<double> number = parse_finite(word);
    if (!number) refuse("{} is not a finite number", excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

std::string printable(std::string_view name) {
  std::string shown;
  for (const unsigned char c : name) {
    const bool two_byte_control = c >= 0x80 && c < 0xA0 && shown.ends_with('\xC2');
    if (two_byte_control) shown.pop_back();
    const bool control = c < ' ' || c == 0x7F || two_byte_control;
    shown += control ? text("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return shown;
}

std::string in_quotes(std::string_view name) {
  std::size_t shown = 60;
  while (shown < name.size() && (name[shown] & 0xC0) == 0x80) ++shown;  // To a character's end.
  return text("'{}{}'", printable(name.substr(0, shown)), shown < name.size() ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string excerpt(std::string_view word) {
  constexpr std::size_t kMostShown = 60;
  std::string shown = "'";
  for (const unsigned char c : word.substr(0, kMostShown)) {
    shown += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : text("\\x{:02x}", c);
  }
  return shown + (word.size() > kMostShown ? "...'" : "'");
}

std::string join_some(const std::vector<std::string>& items, std::string_view separator) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 12);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list.append(i > 0 ? separator : "").append(items[i]);
  return list + (shown < items.size() ? text(" and {} more", items.size() - shown) : "");
}

}  // namespace karush
