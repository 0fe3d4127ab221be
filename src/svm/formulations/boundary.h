#pragma once

// Which rows a one-class model leaves outside.
//
// At the optimum, the rows with 0 < α < 1 all lie exactly on the boundary. A gross outlier is one
// of them, as its own term α·K(x, x) holds it there, and it needs the largest α of all to do so.
// The tolerance leaves room to move such rows just outside, and to keep the others just inside.

#include <optional>
#include <span>

#include "problem/dual.h"

namespace karush {

/// The dual in which some rows on the boundary aim at `depth` outside it: those with the largest α
/// for their weight, until ν of all the weight is outside. Empty if there is room for none.
std::optional<Dual> with_outliers_outside(const Dual& dual, std::span<const double> beta,
                                          double depth);

/// The bias that leaves as near to ν of the weight outside as optimality allows, and never more.
/// Rounding cannot move a row that is inside across it. It adds at most `leeway` to the violation.
double boundary_bias(const Dual& dual, const DualPoint& point, double bias, double leeway);

}  // namespace karush
