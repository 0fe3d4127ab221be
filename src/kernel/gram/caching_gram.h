#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernel/gram/computed_gram.h"

namespace karush {

/// A view of the Gram matrix that keeps, in float64, the line of each row that has been a term,
/// until `bytes` are used. Tiles, updates and reconstructions then share one computation of each
/// value. It knows only the given distinct rows, and several callers take turns.
///
/// Null if computing a value again is cheaper than storing it.
std::unique_ptr<Gram> make_caching_gram(const ComputedGram& gram, std::vector<Index> rows,
                                        double bytes);

}  // namespace karush
