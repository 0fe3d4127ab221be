#pragma once

#include <span>
#include <vector>

#include "karush/table.h"

namespace karush::cli {

// Each takes a column's numbers, with NaN for the empty cells, and their rows' weights.

/// Sets the fill to the median, and the range that was seen.
void learn_range(TableColumn& column, std::span<const double> numbers,
                 std::span<const double> weights);

/// The same, and then a knee if the numbers are heavily skewed, a limit on each side that has wild
/// ones, and the mean and standard deviation of what results. `targets` is empty or from
/// `scale_target`, and there is no knee if they are clearly more linear in the numbers without one.
void scale_feature(TableColumn& column, std::span<const double> numbers,
                   std::span<const double> weights, std::span<const double> targets);

/// Likewise, but the column keeps no limits. Returns the scaled numbers, with the wild ones pulled
/// in.
std::vector<double> scale_target(TableColumn& column, std::span<const double> numbers,
                                 std::span<const double> weights);

/// Whether a number lies outside the range that the column has learnt. Here `weights` may be empty.
bool has_wild_numbers(const TableColumn& column, std::span<const double> numbers,
                      std::span<const double> weights);

}  // namespace karush::cli
