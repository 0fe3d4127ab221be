#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "base/numbers.h"

namespace karush {

/// Each item's `function(item)`, or its member.
auto mapped(const auto& items, const auto& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>> results(items.size());
  std::ranges::transform(items, results.begin(), std::cref(function));
  return results;
}

/// `values[i]` for each of the indices.
auto values_at(const auto& values, std::span<const Index> indices) {
  return mapped(indices, [&](Index i) { return values[i]; });
}

/// The indices below `count` that pass the test, in rising order.
std::vector<Index> indices_where(std::size_t count, const auto& passes) {
  std::vector<Index> indices = all_indices(count);
  std::erase_if(indices, std::not_fn(passes));
  return indices;
}

}  // namespace karush
