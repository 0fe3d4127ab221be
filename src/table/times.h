#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "karush/table.h"

namespace karush {

/// The orders that `parse_time` tries.
inline constexpr std::array kDateOrders{DateOrder::dmy, DateOrder::mdy, DateOrder::ymd};

/// A cell's value in each of `kDateOrders`, or NaN where that order gives no date.
using TimeReadings = std::array<double, kDateOrders.size()>;

/// Reads a date, a date with a time, a time of day or a duration, as days. Dates count from
/// 1970-01-01, in UTC if the cell has an offset. Empty if the text is none of these in any order.
std::optional<TimeReadings> parse_time(std::string_view content);

/// "dmy", "mdy" or "ymd", and "" for `unknown`.
std::string_view to_string(DateOrder order);
DateOrder parse_date_order(std::string_view name);

}  // namespace karush
