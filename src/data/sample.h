#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/numbers.h"

namespace karush {

/// At most `most` of the indices, at equal distances.
inline std::vector<Index> evenly_spaced(std::span<const Index> indices, std::size_t most) {
  std::vector<Index> sample(std::min(most, indices.size()));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = indices[i * indices.size() / sample.size()];
  return sample;
}

}  // namespace karush
