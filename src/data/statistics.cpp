#include "data/statistics.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/numbers.h"
#include "data/row_reader.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// A sum that gives each column to one of several running sums. They can be added in vectors, and
/// zeros change none of them, so a dense row and a sparse one give the same bits.
using Lanes = Eigen::Array<double, 8, 1>;
constexpr std::size_t kLanes = Lanes::SizeAtCompileTime;

double sum_in_lanes(const SparseRow& row, const auto& term) {
  Lanes sums = Lanes::Zero();
  for (std::size_t k = 0; k < row.size(); ++k) sums[row.columns[k] % kLanes] += term(row.values[k]);
  return sums.sum();
}

template <class Value>
double sum_in_lanes(std::span<const Value> row, const auto& term) {
  Lanes sums = Lanes::Zero();
  std::size_t j = 0;
  for (; j + kLanes <= row.size(); j += kLanes)
    sums += term(Eigen::Array<Value, kLanes, 1>::Map(&row[j]).template cast<double>());
  for (; j < row.size(); ++j) sums[j % kLanes] += term(double{row[j]});
  return sums.sum();
}

/// Σ (x − m)² is Σ x·(x − 2m) + n·m², in which zeros add nothing. Empty if that sum cancels.
std::optional<Moments> quick_moments(const auto& row, double columns) {
  constexpr double kMostCancellation = 16;
  const double mean = sum_in_lanes(row, [](const auto& x) { return x; }) / columns;
  const double offset = columns * mean * mean;
  const double squares =
      sum_in_lanes(row, [&](const auto& x) { return x * (x - 2 * mean); }) + offset;
  if (!(offset <= kMostCancellation * squares && std::isfinite(squares))) return std::nullopt;
  return Moments{.count = columns, .mean = mean, .squares = squares};
}

Moments careful_moments(const SparseRow& row, double columns) {
  const double mean = sum_in_lanes(row, std::identity{}) / columns;
  const double squares = sum_in_lanes(row, [&](double x) { return (x - mean) * (x - mean); });
  return {.count = columns,
          .mean = mean,
          .squares = squares + (columns - static_cast<double>(row.size())) * mean * mean};
}

/// Empty if a value is not finite.
template <class Value>
std::optional<std::uint64_t> hash_row(std::span<const Value> row,
                                      std::span<const std::uint64_t> keys) {
  const simd::RowHash hash = simd::routines<Value>().hash(row.data(), keys.data(), row.size());
  return hash.is_finite ? std::optional(scramble(hash.sum) >> 32 ^ hash.sum) : std::nullopt;
}

/// Sums the entries' hashes, which the processor can then compute in parallel.
std::uint64_t hash_row(const SparseRow& row) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t sum = 0;
  for (std::size_t k = 0; k < row.size(); ++k) {
    auto bits = std::bit_cast<std::uint64_t>(row.values[k]) + row.columns[k] * kGoldenRatio;
    bits = (bits ^ (bits >> 32)) * kGoldenRatio;
    sum += (bits ^ (bits >> 29)) * kGoldenRatio;
  }
  return sum ^ (sum >> 32);
}

/// For each row, the first one that has its hash, or `kNoIndex` if its weight is 0.
std::vector<Index> first_with_same_hash(std::span<const std::uint64_t> hashes,
                                        std::span<const double> weights) {
  std::vector<Index> firsts(hashes.size(), kNoIndex);
  std::vector<Index> table(std::bit_ceil(2 * hashes.size() + 1), kNoIndex);
  for (Index row = 0; row < hashes.size(); ++row) {
    if (weights[row] == 0) continue;
    std::size_t slot = hashes[row] & (table.size() - 1);
    while (table[slot] != kNoIndex && hashes[table[slot]] != hashes[row])
      slot = (slot + 1) & (table.size() - 1);
    if (table[slot] == kNoIndex) table[slot] = row;
    firsts[row] = table[slot];
  }
  return firsts;
}

}  // namespace

Moments moments_of(const MatrixView& matrix, std::span<const double> weights, ThreadPool& pool) {
  const auto columns = static_cast<double>(matrix.columns());
  std::vector<Moments> rows(matrix.rows());
  pool.run_ranges(rows.size(), rows_per_piece(matrix), [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    const auto quick = [&](const auto& row) { return quick_moments(row, columns); };
    for (std::size_t i = begin; i < end; ++i) {
      const auto moments =
          matrix.is_dense() ? visit_dense_row(matrix, i, quick) : quick(reader.read(i));
      rows[i] = moments ? *moments : careful_moments(reader.read(i), columns);
    }
  });
  Moments all;
  for (std::size_t i = 0; i < rows.size(); ++i)
    all.add({weights[i] * columns, rows[i].mean, weights[i] * rows[i].squares});
  return all;
}

double variance_of(const Moments& moments, std::size_t columns) {
  const double variance = moments.squares / moments.count;
  const double rounding = static_cast<double>(columns) * kEpsilon<double> * moments.mean;
  return variance < rounding * rounding ? 0 : variance;
}

std::vector<double> sample_distinct(std::span<const double> values) {
  constexpr std::size_t kSampleSize = 1024;
  if (values.empty()) return {};
  std::map<std::uint64_t, double> least_hashes;
  for (const double value : values) {
    const std::uint64_t hash = scramble(std::bit_cast<std::uint64_t>(value));
    if (least_hashes.size() == kSampleSize && hash > least_hashes.rbegin()->first) continue;
    least_hashes.emplace(hash, value);
    if (least_hashes.size() > kSampleSize) least_hashes.erase(std::prev(least_hashes.end()));
  }
  const auto [lowest, highest] = std::ranges::minmax(values);
  std::vector<double> sample{lowest, highest};
  for (const auto& [hash, value] : least_hashes) sample.push_back(value);
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

Interval usual_range(std::span<const double> values, double epsilon) {
  std::vector<double> sample = sample_distinct(values);
  if (sample.empty()) return {0, 0};
  const Interval whole{sample.front(), sample.back()};
  if (whole.width() <= 2 * epsilon) return whole;
  // Values that differ by rounding alone, as 0.1 + 0.2 and 0.3 do, count as one.
  const double rounding = 16 * kEpsilon<double> * std::max(-whole.lowest, whole.highest);
  const auto is_near = [&](double low, double high) { return high - low <= rounding; };
  sample.erase(std::unique(sample.begin(), sample.end(), is_near), sample.end());

  const std::size_t held = std::max<std::size_t>(4 * sample.size() / 5, 2);
  Interval shortest = whole;
  for (std::size_t i = 0; i + held <= sample.size(); ++i) {
    const Interval some{sample[i], sample[i + held - 1]};
    if (some.width() < shortest.width()) shortest = some;
  }
  return {std::max(whole.lowest, shortest.lowest - shortest.width() / 2),
          std::min(whole.highest, shortest.highest + shortest.width() / 2)};
}

DistinctRows find_distinct_rows(const MatrixView& matrix, std::span<const double> weights,
                                ThreadPool& pool) {
  const std::size_t rows = matrix.rows();
  std::vector<std::uint64_t> hashes(rows);
  std::vector<std::uint64_t> keys(matrix.is_dense() ? matrix.columns() : 0);
  for (std::size_t j = 0; j < keys.size(); ++j) keys[j] = scramble(scramble(j + 1));
  pool.run_ranges(rows, rows_per_piece(matrix), [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    for (std::size_t i = begin; i < end; ++i) {
      std::optional<std::uint64_t> hash;
      if (matrix.is_dense())
        hash = visit_dense_row(matrix, i, [&](auto row) { return hash_row(row, keys); });
      hashes[i] = hash ? *hash : hash_row(reader.read(i));  // The reader names a bad value.
    }
  });

  // A row that shares a hash by chance counts as a point of its own.
  std::vector<Index> firsts = first_with_same_hash(hashes, weights);
  pool.run_ranges(rows, 512, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    RowReader other_reader(matrix);
    for (auto row = static_cast<Index>(begin); row < end; ++row) {
      Index& first = firsts[row];
      if (first < row && reader.read(row) != other_reader.read(first)) first = row;
    }
  });

  DistinctRows distinct{.first = {}, .point_of = std::vector<Index>(rows, kNoIndex)};
  for (Index row = 0; row < rows; ++row) {
    if (firsts[row] < row) distinct.point_of[row] = distinct.point_of[firsts[row]];
    if (firsts[row] != row) continue;
    distinct.point_of[row] = static_cast<Index>(distinct.first.size());
    distinct.first.push_back(row);
  }
  return distinct;
}

}  // namespace karush
