#include "table/cell_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include "base/numbers.h"
#include "base/text.h"

namespace karush {
namespace {

constexpr std::array<std::string_view, 4> kCurrencies{"$", "€", "£", "¥"};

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
  constexpr std::array<std::string_view, 2> kMinuses{"-", "−"};
  constexpr std::array<std::string_view, 1> kPlus{"+"};
  constexpr std::array<std::string_view, 1> kPercent{"%"};
  constexpr std::array<std::string_view, 3> kDashes{"-", "–", "—"};
  bool currency = take_prefix(rest, kCurrencies);
  currency = take_suffix(rest, kCurrencies) || currency;
  rest = trimmed(rest);
  // Accountants write zero as a currency sign and a dash, and a negative amount in parentheses.
  if (currency && std::ranges::count(kDashes, rest) > 0) return 0.0;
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

/// Requires words in lower case.
bool is_one_of(std::string_view content, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    // The first bytes are compared apart, as that is cheap and seldom passes.
    return word.size() == content.size() &&
           (word.empty() || ((word[0] ^ content[0]) & ~0x20) == 0) && word == lower_case(content);
  });
}

/// A quick test that most words fail.
bool may_be_number(std::string_view content) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  return !content.empty() && !is_letter(content.front()) && !is_letter(content.back());
}

/// The value of up to 15 digits with an optional minus and `mark`, and NaN for any other text.
/// The digits and the power of ten are exact in float64, so their quotient is rightly rounded
/// (Clinger, 1990).
double parse_short_decimal(std::string_view content, char mark) {
  static constexpr std::array kPowersOfTen{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (content.empty()) return kNaN;
  const bool negative = content[0] == '-';
  content.remove_prefix(negative);
  if (content.size() > kPowersOfTen.size()) return kNaN;
  std::int64_t digits = 0;
  std::size_t decimals = 0;
  std::size_t marks = 0;
  for (const char c : content) {
    if (c >= '0' && c <= '9') {
      digits = 10 * digits + (c - '0');
      decimals += marks;
    } else if (c != mark || mark == 0 || ++marks > 1) {
      return kNaN;
    }
  }
  if (content.size() == marks) return kNaN;
  return (1 - 2.0 * negative) * static_cast<double>(digits) / kPowersOfTen.at(decimals);
}

/// As `parse_finite`, with a decimal comma.
std::optional<double> parse_with_comma(std::string_view content) {
  std::array<char, 32> swapped{};
  if (content.size() > swapped.size()) return std::nullopt;
  std::ranges::transform(content, swapped.begin(), [](char c) {
    return c == ',' ? '.' : c == '.' ? ',' : c;
  });
  return parse_finite({swapped.data(), content.size()});
}

}  // namespace

bool is_missing(std::string_view content) {
  static constexpr std::array<std::string_view, 9> kMissing{"",  "na",  "n/a",  "nan", "null",
                                                            "?", "\\n", "#n/a", "<na>"};
  return is_one_of(content, kMissing);
}

bool is_gap(std::string_view content) {
  static constexpr std::array<std::string_view, 11> kGaps{
      "none", "-", "--", "–", "—", ".", "nat", "#div/0!", "#value!", "#num!", "#ref!"};
  return is_missing(content) || is_one_of(content, kGaps);
}

std::string_view unit_of(std::string_view content) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (content.empty() || (is_digit(content.front()) && is_digit(content.back()))) return "";
  for (const std::string_view currency : kCurrencies) {
    if (content.find(currency) != std::string_view::npos) return currency;
  }
  return content.find('%') == std::string_view::npos ? "" : "%";
}

void require_century(std::string_view content, double days) {
  constexpr double kStartOf2040 = 25'567;
  if (!(days >= kStartOf2040)) return;
  std::size_t longest = 0;
  for (std::string_view rest = content; !rest.empty(); rest.remove_prefix(!rest.empty()))
    longest = std::max(longest, take_digits(rest).size());
  require(longest >= 4, "the year of {} could start with 19 or with 20; write it with four digits",
          in_quotes(content));
}

TableFormat with_defaults(TableFormat given, const TableFormat& usual) {
  const bool same_separator = given.separator == 0 || given.separator == usual.separator;
  if (given.decimal == 0 && same_separator) given.decimal = usual.decimal;
  if (given.usual_decimal == 0 && same_separator) given.usual_decimal = usual.usual_decimal;
  if (given.date_order == DateOrder::unknown) given.date_order = usual.date_order;
  given.no_header = given.no_header || usual.no_header;
  return given;
}

void CellReader::observe(std::string_view content) {
  content = trimmed(content);
  observe_decimal_mark(content);
  if (parse_finite(content)) return;
  if (const std::optional<TimeReadings> readings = parse_time(content))
    observe_date_order(*readings);
}

void CellReader::observe_decimal_mark(std::string_view content) {
  if (!may_be_number(content) || content.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = parse_number(content, '.').has_value();
  const bool with_comma = parse_number(content, ',').has_value();
  points_ += with_point && !with_comma;
  commas_ += with_comma && !with_point;
}

void CellReader::observe_date_order(const TimeReadings& readings) {
  for (std::size_t k = 0; k < readings.size(); ++k) misfits_.at(k) += std::isnan(readings.at(k));
}

char CellReader::decimal_mark() const {
  if (given_.decimal != 0) return given_.decimal;
  if (points_ + commas_ == 0) return given_.usual_decimal;
  return commas_ > points_ ? ',' : '.';
}

bool CellReader::is_possible_order(std::size_t k) const {
  return given_.date_order == DateOrder::unknown ? misfits_.at(k) == std::ranges::min(misfits_)
                                                 : given_.date_order == kDateOrders.at(k);
}

TableFormat CellReader::format() const {
  TableFormat format = given_;
  format.decimal = decimal_mark();
  if (given_.date_order == DateOrder::unknown &&
      std::ranges::count(misfits_, std::ranges::min(misfits_)) == 1) {
    format.date_order = kDateOrders.at(std::ranges::min_element(misfits_) - misfits_.begin());
  }
  return format;
}

std::optional<double> CellReader::number(std::string_view content) {
  const char known = decimal_mark();
  // 1.234 shows nothing of the mark, and is read with a point unless semicolons separate the cells.
  const bool like_thousands = known == 0 && given_.separator != ';' && content.size() > 4 &&
                              content[content.size() - 4] == '.';
  if (const double value = parse_short_decimal(content, like_thousands ? '.' : known);
      !std::isnan(value))
    return value;
  if (!may_be_number(content)) return is_gap(content) ? std::optional(kNaN) : std::nullopt;
  if (known != 0) {
    const std::optional<double> plain =
        known == ',' ? parse_with_comma(content) : parse_finite(content);
    if (plain) return plain;
  }
  if (is_gap(content)) return kNaN;
  if (known == 0) observe_decimal_mark(content);
  const char mark = decimal_mark();
  const std::optional<double> value = parse_number(content, mark == ',' ? ',' : '.');
  // Where semicolons separate the cells, even a point may be there for the thousands.
  const char* ambiguous = given_.separator == ';' ? ".," : ",";
  if (value && mark == 0 && content.find_first_of(ambiguous) != std::string_view::npos) {
    refuse("{} could be {} or {}; {}", in_quotes(content), *value,
           parse_number(content, ',').value_or(kNaN), advice_.decimal);
  }
  return value;
}

std::optional<double> CellReader::time(std::string_view content) {
  const std::optional<TimeReadings> readings = parse_time(content);
  if (!readings) return is_gap(content) ? std::optional(kNaN) : std::nullopt;
  // Once cells have been read in one order, no later cell may change it.
  given_.date_order = format().date_order;
  observe_date_order(*readings);
  std::optional<double> value;
  for (std::size_t k = 0; k < readings->size(); ++k) {
    const double days = readings->at(k);
    if (std::isnan(days) || !is_possible_order(k)) continue;
    if (value && *value != days) {
      refuse("in {}, the order of day, month and year is not clear; {}", in_quotes(content),
             advice_.date_order);
    }
    value = days;
  }
  if (!value) {
    refuse("{} is no date in the order {}; write all dates alike, or {}", in_quotes(content),
           given_.date_order == DateOrder::unknown ? "of the others" : to_string(given_.date_order),
           advice_.date_order);
  }
  return value;
}

}  // namespace karush
