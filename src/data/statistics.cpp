#include "data/statistics.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <vector>

#include "base/numbers.h"
#include "data/row_reader.h"

namespace karush {
namespace {

Moments moments_of(const SparseRow& row, double columns, double weight) {
  double mean = 0;
  for (const double value : row.values) mean += value;
  mean /= columns;
  double squares = (columns - static_cast<double>(row.size())) * mean * mean;
  for (const double value : row.values) squares += (value - mean) * (value - mean);
  return {.count = weight * columns, .mean = mean, .squares = weight * squares};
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
  constexpr std::size_t kPiece = 512;
  const auto columns = static_cast<double>(matrix.columns());
  std::vector<Moments> pieces(divide_up(matrix.rows(), kPiece));
  pool.run_ranges(matrix.rows(), kPiece, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    Moments piece;
    for (std::size_t i = begin; i < end; ++i) {
      piece.add(moments_of(reader.read(i), columns, weights[i]));
    }
    pieces[begin / kPiece] = piece;
  });
  Moments all;
  for (const Moments& piece : pieces) all.add(piece);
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

Interval usual_range(std::span<const double> values) {
  std::vector<double> sample = sample_distinct(values);
  if (sample.empty()) return {0, 0};
  const Interval whole{sample.front(), sample.back()};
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
  pool.run_ranges(rows, 512, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    for (std::size_t i = begin; i < end; ++i) hashes[i] = hash_row(reader.read(i));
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
