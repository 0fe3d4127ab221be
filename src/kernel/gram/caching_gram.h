#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernel/gram/computed_gram.h"

namespace karush {

/// A view of the Gram matrix on the given distinct rows. Up to `bytes`, it keeps the line (row of
/// K) of each row that has appeared in `Terms`, in float32 or float64. A mutex serialises its
/// callers.
///
/// Null if computing a value again is cheaper than storing it.
std::unique_ptr<Gram> make_caching_gram(const ComputedGram& gram, std::vector<Index> rows,
                                        double bytes);

}  // namespace karush
