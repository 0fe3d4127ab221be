#include "table/scaling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "data/quantiles.h"

namespace karush::cli {
namespace {

/// The share of the rows at each end that has no say in a column's shape.
constexpr double kTail = 0.05;

void note_range(TableColumn& column, const Quantiles& numbers) {
  column.fill = numbers.at(0.5);
  if (!numbers.distinct().empty())
    column.seen = {numbers.distinct().front(), numbers.distinct().back()};
}

/// Near the least positive number if they are heavily skewed, and otherwise 0.
double knee_for(const Quantiles& numbers) {
  // The upper half is so many times as long as the lower once ln x has a deviation of 1.
  constexpr double kHeavySkew = 5;
  constexpr std::size_t kMostLevels = 10;
  const std::vector<double>& distinct = numbers.distinct();
  const double low = numbers.at(kTail);
  const double middle = numbers.at(0.5);
  const bool is_skewed = low >= 0 && numbers.at(1 - kTail) - middle > kHeavySkew * (middle - low);
  if (!is_skewed || distinct.size() <= kMostLevels) return 0;
  const auto positive = std::ranges::upper_bound(distinct, 0.0);
  return positive[std::lround(kTail * static_cast<double>(distinct.end() - positive - 1))];
}

/// The tame range starts with all but the tails, and takes in the nearest number until the next
/// lies two of its widths beyond it. The few that are left are wild, and are held half a width
/// beyond it.
void limit_wild_numbers(TableColumn& column, const Quantiles& numbers) {
  constexpr double kWildWidths = 2;
  constexpr std::size_t kFewValues = 5;
  const TableColumn shape{.knee = column.knee};
  const std::vector<double>& distinct = numbers.distinct();
  if (distinct.empty()) return;
  const auto at = [&](std::size_t k) { return shape.encode(distinct[k]); };
  const auto index_of = [&](double x) -> std::size_t {
    return std::ranges::lower_bound(distinct, x) - distinct.begin();
  };
  const std::size_t most_wild = std::max(kFewValues, distinct.size() / 20);
  const std::size_t last = distinct.size() - 1;
  std::size_t low = std::min(index_of(numbers.at(kTail)), most_wild);
  std::size_t high = std::max(index_of(numbers.at(1 - kTail)), last - std::min(last, most_wild));
  while (low > 0 || high < last) {
    const double below = low > 0 ? at(low) - at(low - 1) : kInfinity;
    const double above = high < last ? at(high + 1) - at(high) : kInfinity;
    if (low < high && std::min(below, above) > kWildWidths * (at(high) - at(low))) break;
    high == last || below < above ? --low : ++high;
  }
  column.seen = {distinct[low], distinct[high]};
  const double room = (at(high) - at(low)) / 2;
  if (low > 0) column.limits.least = shape.decode(at(low) - room);
  if (high < last) column.limits.most = shape.decode(at(high) + room);
}

/// Sets the centre and the scale to the mean and the standard deviation. Requires a number.
void standardise(TableColumn& column, std::span<const double> numbers,
                 std::span<const double> weights) {
  const auto [least, most] = std::ranges::minmax(numbers);
  column.centre = least;
  if (least == most) return;
  const double total = std::reduce(weights.begin(), weights.end());
  column.centre = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) column.centre += weights[i] / total * numbers[i];
  // Deviations are measured in the largest one, so that no square overflows or underflows.
  const double largest = std::max(most - column.centre, column.centre - least);
  double variance = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double deviation = (numbers[i] - column.centre) / largest;
    variance += weights[i] / total * deviation * deviation;
  }
  column.scale = largest * std::sqrt(variance);
  require(std::isnormal(column.scale),
          "column {}: its numbers are too large or too small for float64", in_quotes(column.name));
}

/// Gives the column this knee, learns the rest of its scaling, and returns the numbers' features.
std::vector<double> scale_numbers(TableColumn& column, double knee, const Quantiles& quantiles,
                                  std::span<const double> numbers,
                                  std::span<const double> weights) {
  note_range(column, quantiles);
  column.knee = knee;
  limit_wild_numbers(column, quantiles);
  std::vector<double> features(numbers.size());
  std::ranges::transform(numbers, features.begin(),
                         [&](double x) { return column.encode(std::isnan(x) ? column.fill : x); });
  standardise(column, features, weights);
  for (double& feature : features) feature = (feature - column.centre) / column.scale;
  return features;
}

/// Both must be standardised.
double squared_correlation(std::span<const double> first, std::span<const double> second,
                           std::span<const double> weights) {
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i) sum += weights[i] * first[i] * second[i];
  return std::pow(sum / std::reduce(weights.begin(), weights.end()), 2);
}

}  // namespace

void learn_range(TableColumn& column, std::span<const double> numbers,
                 std::span<const double> weights) {
  note_range(column, Quantiles(numbers, weights));
}

std::vector<double> scale_target(TableColumn& column, std::span<const double> numbers,
                                 std::span<const double> weights) {
  const Quantiles quantiles(numbers, weights);
  // Of a target that is mostly 0, the logarithm would say little but whether it is.
  const double knee = quantiles.at(0.5) > 0 ? knee_for(quantiles) : 0;
  std::vector<double> scaled = scale_numbers(column, knee, quantiles, numbers, weights);
  // A wild target stays what it is, so that scores are of the truth.
  column.limits = {};
  return scaled;
}

void scale_feature(TableColumn& column, std::span<const double> numbers,
                   std::span<const double> weights, std::span<const double> targets) {
  // More than chance is likely to add to a squared correlation.
  constexpr double kClearLead = 0.03;
  const Quantiles quantiles(numbers, weights);
  TableColumn plain = column;
  const double knee = column.is_time ? 0 : knee_for(quantiles);
  const std::vector<double> features = scale_numbers(column, knee, quantiles, numbers, weights);
  if (knee == 0 || targets.empty()) return;
  if (squared_correlation(scale_numbers(plain, 0, quantiles, numbers, weights), targets, weights) >
      squared_correlation(features, targets, weights) + kClearLead)
    column = std::move(plain);
}

bool has_wild_numbers(const TableColumn& column, std::span<const double> numbers,
                      std::span<const double> weights) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const bool is_outside = numbers[i] < column.seen.least || numbers[i] > column.seen.most;
    if (is_outside && (weights.empty() || weights[i] > 0)) return true;
  }
  return false;
}

}  // namespace karush::cli
