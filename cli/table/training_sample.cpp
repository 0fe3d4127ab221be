#include "table/training_sample.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "data/row_reader.h"

namespace karush::cli {
namespace {

/// Of each row with its label, in rising order. Rounding to float32 hides the last digits, in which
/// two systems' logarithms may differ.
std::vector<std::uint32_t> sorted_row_hashes(const Dataset& data) {
  const auto bits = [](double x) { return std::bit_cast<std::uint32_t>(static_cast<float>(x)); };
  std::vector<std::uint32_t> hashes;
  RowReader reader(data.rows);
  for (std::size_t i = 0; i < data.labels.size(); ++i) {
    const SparseRow row = reader.read(i);
    std::uint64_t hash = scramble(bits(data.labels[i]));
    for (std::size_t k = 0; k < row.size(); ++k)
      hash = scramble(hash ^ (std::uint64_t{row.columns[k]} << 32 | bits(row.values[k])));
    hashes.push_back(static_cast<std::uint32_t>(hash >> 32));
  }
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace

TrainingSample sample_training_rows(const Dataset& data) {
  constexpr std::size_t kMostHashes = 1024;
  const std::vector<std::uint32_t> hashes = sorted_row_hashes(data);
  TrainingSample sample;
  double once = 0;
  double twice = 0;
  for (auto run = hashes.begin(); run != hashes.end();) {
    const auto end = std::upper_bound(run, hashes.end(), *run);
    once += end - run == 1 ? 1 : 0;
    twice += end - run == 2 ? 1 : 0;
    if (end - run == 1 && sample.hashes.size() < kMostHashes) sample.hashes.push_back(*run);
    run = end;
  }
  // Good and Turing's estimate: a fresh row is one of those seen once with the chance 2·twice /
  // rows.
  if (once > 0) {
    sample.chance = 2 * (twice + 1) / static_cast<double>(hashes.size()) *
                    static_cast<double>(sample.hashes.size()) / once;
  }
  return sample;
}

bool has_training_rows(const Dataset& data, const TrainingSample& sample) {
  const std::vector<std::uint32_t> hashes = sorted_row_hashes(data);
  const auto found = std::ranges::count_if(
      sample.hashes, [&](std::uint32_t hash) { return std::ranges::binary_search(hashes, hash); });
  const double expected = sample.chance * static_cast<double>(hashes.size());
  return static_cast<double>(found) > 3 * (expected + 1);
}

}  // namespace karush::cli
