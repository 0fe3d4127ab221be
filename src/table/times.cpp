#include "table/times.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>
#include <string>

#include "base/numbers.h"
#include "base/text.h"

namespace karush {
namespace {

constexpr std::array<std::string_view, 4> kDateOrderNames{"", "dmy", "mdy", "ymd"};
constexpr std::array<std::string_view, 12> kMonthNames{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdayNames{
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
constexpr double kSecondsInDay = 86'400;

bool is_time_digit(char c) { return c >= '0' && c <= '9'; }
bool is_time_letter(char c) { return c >= 'a' && c <= 'z'; }

std::string_view take_while(std::string_view& rest, bool (*belongs)(char)) {
  const std::string_view run =
      rest.substr(0, std::ranges::find_if_not(rest, belongs) - rest.begin());
  rest.remove_prefix(run.size());
  return run;
}

bool take_text(std::string_view& rest, std::string_view expected) {
  const bool found = rest.starts_with(expected);
  if (found) rest.remove_prefix(expected.size());
  return found;
}

/// Minutes or seconds: two digits below 60, or else NaN.
double take_sixtieths(std::string_view& rest) {
  const std::string_view digits = take_while(rest, is_time_digit);
  return digits.size() == 2 && digits[0] < '6' ? 10 * (digits[0] - '0') + digits[1] - '0' : kNaN;
}

/// The seconds in an offset from UTC such as z, +01:00 or -0500. NaN for any other text.
double parse_utc_offset(std::string_view rest) {
  for (const std::string_view utc : {"z", "utc", "gmt"}) take_text(rest, utc);
  if (rest.empty()) return 0;
  if (rest.size() < 3 || (rest[0] != '+' && rest[0] != '-')) return kNaN;
  const double sign = rest[0] == '-' ? -1 : 1;
  const double hours = parse_finite(rest.substr(1, 2)).value_or(kNaN);
  rest.remove_prefix(3);
  take_text(rest, ":");
  const double minutes = rest.empty() ? 0 : take_sixtieths(rest);
  return rest.empty() ? sign * 60 * (60 * hours + minutes) : kNaN;
}

/// The seconds in h:mm[:ss[.fraction]] [am|pm] [offset], or in a stopwatch's m:ss.fraction. NaN for
/// any other text.
double parse_clock(std::string_view rest) {
  double hours = parse_finite(take_while(rest, is_time_digit)).value_or(kNaN);
  take_text(rest, ":");
  const double minutes = take_sixtieths(rest);
  const bool has_seconds = take_text(rest, ":");
  double seconds = has_seconds ? take_sixtieths(rest) : 0;
  if (take_text(rest, ".") || take_text(rest, ",")) {
    seconds += parse_finite("." + std::string(take_while(rest, is_time_digit))).value_or(kNaN);
    if (!has_seconds) return rest.empty() ? 60 * hours + minutes + seconds : kNaN;
  }
  if (!take_text(rest, " ")) take_text(rest, "\u202F");
  const bool afternoon = take_text(rest, "pm");
  if (afternoon || take_text(rest, "am")) {
    hours = hours > 12 ? kNaN : std::fmod(hours, 12) + (afternoon ? 12 : 0);
  }
  return 3600 * hours + 60 * minutes + seconds - parse_utc_offset(trimmed(rest));
}

/// A date's numbers and its month's name, in the order written.
struct DateFields {
  /// For each field, its count of digits or M for a month's name: "422" for 2024-01-31.
  std::string shape;
  std::array<int, 3> values{};
  /// The spaces and punctuation among them.
  std::string marks;
};

/// The index from 1 of the name that starts with the word (of three letters or more), or else 0.
int find_calendar_name(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](auto name) { return name.starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

/// Leaves out a weekday and the ending of an ordinal. The shape is empty if the text is no date.
DateFields split_date(std::string_view rest) {
  DateFields fields;
  while (!rest.empty()) {
    if (std::string_view("-/., ").find(rest[0]) != std::string_view::npos) {
      fields.marks += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const bool digits = is_time_digit(rest[0]);
    const std::string_view word = take_while(rest, digits ? is_time_digit : is_time_letter);
    const bool ordinal = word == "st" || word == "nd" || word == "rd" || word == "th";
    if (!digits && (ordinal || find_calendar_name(word, kWeekdayNames) > 0)) continue;
    const int value = !digits            ? find_calendar_name(word, kMonthNames)
                      : word.size() <= 4 ? static_cast<int>(parse_integer(word).value_or(0))
                                         : 0;
    if (fields.shape.size() == fields.values.size() || (!digits && value == 0)) return {};
    fields.values.at(fields.shape.size()) = value;
    fields.shape += digits ? static_cast<char>('0' + std::min<std::size_t>(word.size(), 5)) : 'M';
  }
  return fields;
}

/// The days since 1970-01-01, given which field is which. NaN if there is no such date. A `day`
/// index past the last field means the 1st.
double days_of(const DateFields& fields, std::size_t year, std::size_t month, std::size_t day) {
  const auto is_short = [&](std::size_t i) {
    return fields.shape[i] == '1' || fields.shape[i] == '2';
  };
  const bool has_day = day < fields.shape.size();
  if ((has_day && !is_short(day)) || (!is_short(month) && fields.shape[month] != 'M')) return kNaN;
  int full_year = fields.values.at(year);
  // As in POSIX, 69 is 1969 and 68 is 2068.
  if (fields.shape[year] == '2') full_year += full_year < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date{std::chrono::year(full_year),
                                         std::chrono::month(fields.values.at(month)),
                                         std::chrono::day(has_day ? fields.values.at(day) : 1)};
  if (!date.ok() || full_year < 1500 || full_year > 2500) return kNaN;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

TimeReadings in_every_order(double days) { return {days, days, days}; }

TimeReadings parse_date(std::string_view content) {
  const DateFields fields = split_date(content);
  const std::string& shape = fields.shape;
  if (shape == "4M" || (shape == "42" && (fields.marks == "-" || fields.marks == "/"))) {
    return in_every_order(days_of(fields, 0, 1, 2));
  }
  if (shape == "M4") return in_every_order(days_of(fields, 1, 0, 2));
  if (shape.size() < 3) return in_every_order(kNaN);
  if (shape[0] == 'M') return in_every_order(days_of(fields, 2, 0, 1));
  if (shape[0] == '4') return in_every_order(days_of(fields, 0, 1, 2));
  if (shape[1] == 'M') return in_every_order(days_of(fields, 2, 1, 0));
  // With points, a short year needs two digits in each field: 1.2.10 is a version.
  const bool dotted = fields.marks.ends_with("..") && (shape[2] == '4' || shape == "222");
  if (!dotted && !fields.marks.ends_with("//") && !fields.marks.ends_with("--")) {
    return in_every_order(kNaN);
  }
  return {days_of(fields, 2, 1, 0), days_of(fields, 2, 0, 1), days_of(fields, 0, 1, 2)};
}

bool counts_days(std::string_view content) {
  return content.ends_with(" days") || content.ends_with(" day");
}

/// What stands before a time: nothing, a duration's "3 days", or a date.
TimeReadings parse_days_before_clock(std::string_view content) {
  // pandas writes minus an hour as "-1 days +23:00:00".
  content = content.substr(0, content.find_last_not_of(" ,t+") + 1);
  if (content.empty()) return in_every_order(0);
  if (!counts_days(content)) return parse_date(content);
  return in_every_order(parse_finite(content.substr(0, content.rfind(' '))).value_or(kNaN));
}

/// ISO 8601's 20240131t134500 as 2024-01-31t13:45:00. Any other text stays as it is.
std::string with_iso_marks(std::string content) {
  const auto are_digits = [&](std::size_t first, std::size_t count) {
    return std::ranges::count_if(std::string_view(content).substr(first, count), is_time_digit) ==
           static_cast<std::ptrdiff_t>(count);
  };
  if (content.find('t') != 8 || !are_digits(0, 8) || !are_digits(9, 4)) return content;
  if (are_digits(13, 2)) content.insert(13, ":");
  return content.insert(11, ":").insert(6, "-").insert(4, "-");
}

}  // namespace

std::optional<TimeReadings> parse_time(std::string_view content) {
  if (content.size() > 64 || std::ranges::none_of(content, is_time_digit)) return std::nullopt;
  const std::string lower = with_iso_marks(lower_case(content));
  const std::string_view whole = lower;
  TimeReadings readings{};
  if (std::size_t clock = whole.find(':'); clock != std::string_view::npos) {
    while (clock > 0 && is_time_digit(whole[clock - 1])) --clock;
    // 08:00-12:00 is a span of time, and has no offset from UTC.
    if (clock == 0 && whole.find('-') != std::string_view::npos) return std::nullopt;
    readings = parse_days_before_clock(whole.substr(0, clock));
    const double seconds = parse_clock(whole.substr(clock));
    for (double& days : readings) days += seconds / kSecondsInDay;
  } else {
    readings = counts_days(whole) ? parse_days_before_clock(whole) : parse_date(whole);
  }
  if (std::ranges::all_of(readings, [](double days) { return std::isnan(days); }))
    return std::nullopt;
  return readings;
}

std::string_view to_string(DateOrder order) {
  return kDateOrderNames.at(static_cast<std::size_t>(order));
}

DateOrder parse_date_order(std::string_view name) {
  const auto* found = std::ranges::find(kDateOrderNames, lower_case(name));
  require(found != kDateOrderNames.end(), "a date order is dmy, mdy or ymd, not {}", excerpt(name));
  return static_cast<DateOrder>(found - kDateOrderNames.begin());
}

}  // namespace karush
