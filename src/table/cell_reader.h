#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "karush/table.h"
#include "table/times.h"

namespace karush {

/// Whether a trimmed cell is empty, or NA or the like. Such a cell has no value in any column.
bool is_missing(std::string_view content);

/// Whether it is missing, or None, - or the like. Those may be categories, but are gaps among
/// numbers.
bool is_gap(std::string_view content);

/// The currency or percent sign in a number's cell, or nothing.
std::string_view unit_of(std::string_view content);

/// Throws `InputError` if a date, read as so many days, has a year from 40 to 68. A birth and a
/// loan's end both have such years, in different centuries.
void require_century(std::string_view content, double days);

/// `given`, with what it leaves open taken from `usual`. Another separator suggests another
/// program, so then the usual decimal mark does not apply.
TableFormat with_defaults(TableFormat given, const TableFormat& usual);

/// How the caller's user can settle what the cells leave open. Each ends a message.
struct FormatAdvice {
  std::string_view decimal = "give the column as numbers";
  std::string_view date_order = "write dates as 2024-01-31";
};

/// Reads numbers and times as people write them: with either decimal mark, groups of thousands, a
/// currency or a percent sign. It learns from the cells what its format leaves open.
class CellReader {
 public:
  explicit CellReader(const TableFormat& format, FormatAdvice advice = {})
      : given_(format), advice_(advice) {}

  /// Counts the cell as evidence for a decimal mark or a date order, if it fits only some of them.
  void observe(std::string_view content);

  /// The value of a trimmed cell: NaN for a gap, and empty for any other text. Throws `InputError`
  /// for a cell such as 1,234 or 01/02/2024 while nothing shows how to read it.
  std::optional<double> number(std::string_view content);
  std::optional<double> time(std::string_view content);

  /// As far as it is given, or the cells have shown it.
  [[nodiscard]] TableFormat format() const;

 private:
  void observe_decimal_mark(std::string_view content);
  void observe_date_order(const TimeReadings& readings);
  [[nodiscard]] char decimal_mark() const;
  /// Whether `kDateOrders[k]` is the one given or, if none is, fits as many cells as any other.
  [[nodiscard]] bool is_possible_order(std::size_t k) const;

  TableFormat given_;
  FormatAdvice advice_;
  /// How many cells were numbers only with a decimal point, and only with a decimal comma.
  std::size_t points_ = 0;
  std::size_t commas_ = 0;
  /// For each of `kDateOrders`, how many dates it could not read.
  std::array<std::size_t, kDateOrders.size()> misfits_{};
};

}  // namespace karush
