#include "data/usual_range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

#include "base/numbers.h"

namespace karush {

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

}  // namespace karush
