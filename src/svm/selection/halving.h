#pragma once

#include "karush/tuning.h"

namespace karush {

/// Successive halving (Jamieson and Talwalkar, 2016): each round has four times the rows of the one
/// before, and the best quarter of its points. More rows favour a larger γ, and a grid may miss the
/// best, so each round also climbs from its best point to any better neighbour.
///
/// A search that is stopped before it has any score gives no trials, or a best one of NaN.
SearchResult search_by_halving(const Dataset& data, const SvmOptions& options, const Grid& grid,
                               const Control& control);

}  // namespace karush
