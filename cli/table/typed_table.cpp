#include "table/typed_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "table/table_encoder.h"

namespace karush::cli {
namespace {

/// Of the numbers that are not NaN; halfway between the middle two of an even count. 0 if there
/// are none.
double median_without_gaps(std::vector<double> numbers) {
  std::erase_if(numbers, [](double x) { return std::isnan(x); });
  if (numbers.empty()) return 0;
  const auto upper = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, upper);
  if (numbers.size() % 2 == 1) return *upper;
  return std::midpoint(*std::max_element(numbers.begin(), upper), *upper);
}

/// The same, as if each number were repeated in proportion to its share.
double median_by_share(std::span<const double> numbers, std::span<const double> shares) {
  std::vector<std::pair<double, double>> sorted;
  double half = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (std::isnan(numbers[i])) continue;
    sorted.emplace_back(numbers[i], shares[i]);
    half += shares[i] / 2;
  }
  std::ranges::sort(sorted);
  const double rounding = half * kEpsilon<double> * static_cast<double>(4 * sorted.size());
  double below = 0;
  for (std::size_t i = 0; i + 1 < sorted.size(); ++i) {
    below += sorted[i].second;
    if (below > half + rounding) return sorted[i].first;
    if (below >= half - rounding) return std::midpoint(sorted[i].first, sorted[i + 1].first);
  }
  return sorted.empty() ? 0 : sorted.back().first;
}

/// Sets the centre and the scale to the mean and the standard deviation. Requires a number.
void learn_standardisation(TableColumn& column, std::span<const double> numbers,
                           std::span<const double> shares) {
  const auto [least, most] = std::ranges::minmax(numbers);
  column.centre = least;
  if (least == most) return;
  column.centre = std::transform_reduce(numbers.begin(), numbers.end(), shares.begin(), 0.0);
  // Deviations are measured in the largest one, so that no square overflows or underflows.
  const double largest = std::max(most - column.centre, column.centre - least);
  double variance = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double deviation = (numbers[i] - column.centre) / largest;
    variance += shares[i] * deviation * deviation;
  }
  column.scale = largest * std::sqrt(variance);
  require(std::isnormal(column.scale),
          "column {}: its numbers are too large or too small for float64", in_quotes(column.name));
}

}  // namespace

TableLayout learn_layout(const TypedTable& table, std::span<const Index> rows, int threads) {
  const bool weighted = !table.weights.empty();
  std::vector<Index> counted_rows;
  std::vector<double> shares;
  for (const Index i : rows) {
    if (weighted && table.weights[i] == 0) continue;
    counted_rows.push_back(i);
    shares.push_back(weighted ? table.weights[i] : 1);
  }
  require(!shares.empty(), "no row has a weight above 0");
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;

  const auto learn = [&](TableColumn& column, const std::vector<double>& cells) {
    std::vector<double> numbers(shares.size());
    std::ranges::transform(counted_rows, numbers.begin(), [&](Index i) { return cells[i]; });
    column.fill = weighted ? median_by_share(numbers, shares) : median_without_gaps(numbers);
    if (!table.standardise) return;
    std::ranges::replace_if(numbers, [](double x) { return std::isnan(x); }, column.fill);
    learn_standardisation(column, numbers, shares);
  };
  TableLayout layout = table.layout;
  ThreadPool({.threads = threads}).run(layout.columns.size(), [&](std::size_t j) {
    if (layout.columns[j].categories.empty()) learn(layout.columns[j], table.columns[j]);
  });
  if (table.is_regression) learn(layout.target, table.targets);
  return layout;
}

TableRows encode_rows(const TypedTable& table, const TableLayout& layout,
                      std::span<const Index> rows) {
  const std::vector<std::size_t> starts = feature_starts(layout);
  TableRows encoded;
  encoded.rows.columns = starts.back();
  encoded.rows.indices.reserve(rows.size() * layout.columns.size());
  encoded.rows.values.reserve(rows.size() * layout.columns.size());
  const std::size_t width = layout.columns.size();
  for (const Index i : rows) {
    for (std::size_t j = 0; j < width; ++j) {
      const TableColumn& column = layout.columns[j];
      const double value = table.columns[j][i];
      // The processor's own prefetching follows only a few columns at once.
      if (i + 16 < table.rows()) __builtin_prefetch(&table.columns[j][i + 16]);
      append_features(encoded.rows, column, starts[j], std::isnan(value) ? column.fill : value);
    }
    encoded.rows.offsets.push_back(std::ssize(encoded.rows.values));
    encoded.labels.push_back((table.targets[i] - layout.target.centre) / layout.target.scale);
    if (!table.weights.empty()) encoded.weights.push_back(table.weights[i]);
  }
  return encoded;
}

}  // namespace karush::cli
