#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace karush {

/// The number of a row, a column or a variable.
using Index = std::uint32_t;
inline constexpr Index kNoIndex = std::numeric_limits<Index>::max();

inline constexpr std::size_t kMaxRows = 1'000'000'000;
inline constexpr std::size_t kMaxColumns = std::numeric_limits<std::int32_t>::max();
inline constexpr std::size_t kMaxClasses = 2'000;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
template <class Real>
inline constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit;
}

constexpr std::size_t round_up(std::size_t count, std::size_t unit) {
  return divide_up(count, unit) * unit;
}

/// A hash that gives each number a different value, whose high bits look random.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  bits *= kGoldenRatio;
  return (bits ^ (bits >> 32)) * kGoldenRatio;
}

/// 0, 1, …, count − 1.
inline std::vector<Index> all_indices(std::size_t count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

/// Unlike `std::shuffle`, gives the same order with any standard library.
void portable_shuffle(std::vector<Index>& indices, auto& random) {
  for (std::size_t left = indices.size(); left > 0; --left) {
    std::swap(indices[random() % left], indices[left - 1]);
  }
}

inline double sum_of_squares(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
}

/// The upper one of an even count. Requires a value.
inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace karush
