#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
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

/// The items from `first` on, but no more than `most` of them.
template <class Item>
std::span<Item> slice_of(std::span<Item> items, std::size_t first, std::size_t most) {
  return items.subspan(first, std::min(most, items.size() - first));
}

/// 0, 1, …, count − 1.
inline std::vector<Index> all_indices(std::size_t count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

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

/// A running sum whose error does not grow with the number of terms. Each addition's rounding is
/// found exactly (Knuth's TwoSum), and added back at the end.
struct CompensatedSum {
  double sum = 0;
  double error = 0;

  void add(double term) {
    const double next = sum + term;
    error += (sum - (next - (next - sum))) + (term - (next - sum));
    sum = next;
  }

  /// Adds the exact product, and returns it rounded.
  double add_product(double first, double second) {
    const double product = first * second;
    add(product);
    error += std::fma(first, second, -product);
    return product;
  }

  [[nodiscard]] double value() const { return sum + error; }
};

/// A stable sort by `key(item)`, which is at most `largest`. It has no branch to mispredict, so on
/// a thousand items it takes a tenth of the time of a sort by comparisons.
template <class Item, class Key>
void radix_sort(std::vector<Item>& items, std::uint32_t largest, const Key& key) {
  std::vector<Item> sorted(items.size());
  for (int shift = 0; shift < 32 && (largest >> shift) > 0; shift += 8) {
    const auto digit = [&](const Item& item) { return (key(item) >> shift) & 0xFF; };
    std::array<std::uint32_t, 256> starts{};
    for (const Item& item : items) ++starts[digit(item)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Item& item : items) sorted[starts[digit(item)]++] = item;
    items.swap(sorted);
  }
}

/// At most `most` of the indices, at equal distances.
inline std::vector<Index> evenly_spaced(std::span<const Index> indices, std::size_t most) {
  std::vector<Index> sample(std::min(most, indices.size()));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = indices[i * indices.size() / sample.size()];
  return sample;
}

}  // namespace karush
