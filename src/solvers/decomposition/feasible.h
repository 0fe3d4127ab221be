#pragma once

#include <vector>

#include "problem/dual.h"

namespace karush {

/// A feasible point near `beta`, which is clipped to the boxes and then given the right sums by
/// changing few variables, free ones first. Requires a feasible dual.
std::vector<double> make_feasible(const Dual& dual, std::vector<double> beta);

}  // namespace karush
