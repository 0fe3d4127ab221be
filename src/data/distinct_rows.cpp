#include "data/distinct_rows.h"

#include <bit>
#include <cstdint>

#include "data/row_reader.h"

namespace karush {
namespace {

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
