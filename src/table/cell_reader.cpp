#include "table/cell_reader.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"

namespace karush {
namespace {

bool take_prefix(std::string_view& rest, std::span<const std::string_view> prefixes) {
  const auto found = std::ranges::find_if(prefixes, [&](auto p) { return rest.starts_with(p); });
  if (found != prefixes.end()) rest.remove_prefix(found->size());
  return found != prefixes.end();
}

bool take_suffix(std::string_view& rest, std::span<const std::string_view> suffixes) {
  const auto found = std::ranges::find_if(suffixes, [&](auto s) { return rest.ends_with(s); });
  if (found != suffixes.end()) rest = trimmed(rest.substr(0, rest.size() - found->size()));
  return found != suffixes.end();
}

std::string_view take_digits(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  rest.remove_prefix(digits.size());
  return digits;
}

/// The whole part's digits, without the marks between its thousands. Empty if those are misplaced.
std::optional<std::string> take_whole_part(std::string_view& rest, char mark) {
  const std::array<std::string_view, 6> spacers{
      mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "’"};
  std::string digits(take_digits(rest));
  const bool may_group = !digits.empty() && digits.size() <= 3 && digits[0] != '0';
  while (may_group && take_prefix(rest, spacers)) {
    const std::string_view group = take_digits(rest);
    if (group.size() != 3) return std::nullopt;
    digits += group;
  }
  return digits;
}

std::optional<double> parse_number(std::string_view rest, char mark) {
  constexpr std::array<std::string_view, 4> kCurrencies{"$", "€", "£", "¥"};
  constexpr std::array<std::string_view, 2> kMinuses{"-", "−"};
  constexpr std::array<std::string_view, 1> kPlus{"+"};
  constexpr std::array<std::string_view, 1> kPercent{"%"};
  // Accountants put a negative amount in parentheses.
  bool negative = rest.starts_with('(') && rest.ends_with(')');
  if (negative) rest = rest.substr(1, rest.size() - 2);
  negative = negative || take_prefix(rest, kMinuses);
  if (take_prefix(rest, kCurrencies)) rest = trimmed(rest);
  negative = negative || take_prefix(rest, kMinuses);
  if (!negative) take_prefix(rest, kPlus);
  const bool percent = take_suffix(rest, kPercent);
  take_suffix(rest, kCurrencies);

  std::optional<std::string> plain = take_whole_part(rest, mark);
  if (!plain) return std::nullopt;
  if (rest.starts_with(mark)) {
    rest.remove_prefix(1);
    plain->append(".").append(take_digits(rest));
  }
  if (!rest.empty() && (percent || rest.find_first_of("eE") != 0)) return std::nullopt;
  const std::optional<double> number = parse_finite(plain->append(percent ? "e-2" : rest));
  return number && negative ? -*number : number;
}

}  // namespace

void CellReader::observe(std::string_view content) {
  if (content.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = parse_number(content, '.').has_value();
  const bool with_comma = parse_number(content, ',').has_value();
  points_ += with_point && !with_comma;
  commas_ += with_comma && !with_point;
}

char CellReader::mark() const {
  if (given_ != 0 || points_ + commas_ == 0) return given_;
  return commas_ > points_ ? ',' : '.';
}

Cell CellReader::read(std::string_view content) {
  if (mark() == 0) observe(content);
  const Cell plain = read_cell(content);
  if (plain.is_empty() || (plain.word.empty() && mark() == '.')) return plain;
  const std::optional<double> number = parse_number(content, mark() == ',' ? ',' : '.');
  if (!number) return {.word = content};
  // Where semicolons separate the cells, even a point may be there for the thousands.
  if (mark() == 0 && content.find_first_of(separator_ == ';' ? ".," : ",") != std::string::npos) {
    refuse("{} could be {} or {}; say which with --decimal point or --decimal comma",
           in_quotes(content), *number, parse_number(content, ',').value_or(kNaN));
  }
  return {.number = *number};
}

}  // namespace karush
