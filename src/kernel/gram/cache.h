#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernel/gram/computed_gram.h"

namespace karush {

/// Which lines of a kernel matrix are kept.
struct CachePolicy {
  enum class Lines : std::uint8_t {
    none,
    /// That of each row that appears in `Terms`, while there is room. None is ever dropped: the
    /// solver sweeps through the rows, so it would always drop the next one that it needs. A sum's
    /// order depends on the earlier calls, so only one solve at a time may use such a cache.
    on_demand,
    /// All of them, computed at once. Several solves may share the cache.
    all,
  };
  /// The last two serve the rounds, and bounded sums if the rows are quantised.
  enum class Values : std::uint8_t {
    float64,
    float32,
    /// 16-bit multiples of one step. Requires quantised rows, and lines on demand.
    fixed_point,
  };
  Lines lines = Lines::none;
  Values values = Values::float64;
  double bytes = 0;
};

/// The step between fixed-point values.
inline double fixed_point_step(Interval range) { return range.width() / 65'534; }

/// The Gram matrix on the given distinct rows, with a cache. Null for `Lines::none`. `gram` must
/// outlive it.
std::unique_ptr<Gram> make_cache(const CachePolicy& policy, const Gram& gram,
                                 std::vector<Index> rows, ThreadPool& pool);

}  // namespace karush
