#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "table/header.h"
#include "table/table_options.h"

namespace karush {

/// What the user's options make of each column of a training table.
struct ColumnRoles {
  /// `inferred` leaves it to the cells.
  enum class Feature : std::uint8_t { inferred, none, numeric, categorical };

  std::vector<Feature> features;
  std::optional<std::size_t> target;
  std::optional<std::size_t> id;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> group;

  /// Throws `InputError` for a column that is missing, or has two roles that conflict.
  ColumnRoles(const Header& header, const TableOptions& options);
};

}  // namespace karush
