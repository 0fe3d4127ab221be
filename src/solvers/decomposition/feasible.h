#pragma once

#include <vector>

#include "problem/dual.h"

namespace karush {

/// A feasible point near `beta`, which is clipped to the boxes and then given the right sums by
/// changing few variables, free ones first. Requires a feasible dual.
std::vector<double> make_feasible(const Dual& dual, std::vector<double> beta);

/// Puts on its bound each β that is within the given share of it, as scaling leaves them.
void snap_to_bounds(const Dual& dual, std::vector<double>& beta, double share = 1e-10);

}  // namespace karush
