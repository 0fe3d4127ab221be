#include "kernel/encoding/encoding.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

constexpr std::size_t kSampleRows = 255;
/// A column is common if at least this share of the rows use it: a scattered multiply-add costs
/// as much as some dozens in a panel.
constexpr double kCommonShare = 1.0 / 32;
/// Up to this width every column is common, as a panel then stays in the nearest caches.
constexpr std::size_t kNarrowColumns = 384;
/// What a sparse row's entry costs, in multiply-adds of a dense one.
constexpr double kSparseCost = 2.5;

std::vector<Index> common_columns(const SparseMatrix& sample) {
  if (sample.columns <= kNarrowColumns) return all_indices(sample.columns);
  const auto enough =
      static_cast<std::size_t>(std::max(1.0, kCommonShare * static_cast<double>(sample.rows())));
  ColumnTable seen(std::min(sample.indices.size(), sample.columns));
  std::vector<std::size_t> uses;
  std::vector<Index> common;
  for (const Index column : sample.indices) {
    const Index number = seen.add(column);
    uses.resize(seen.size());
    if (++uses[number] == enough) common.push_back(column);
  }
  if (4 * common.size() >= 3 * sample.columns) return all_indices(sample.columns);
  std::ranges::sort(common);
  return common;
}

/// The median of `count` values, of which those not given are zero.
double median_among_zeros(std::vector<double> values, std::size_t count) {
  if (2 * values.size() <= count) return 0;
  values.resize(count, 0.0);
  return median(std::move(values));
}

/// Switches to integers if the values are multiples of the least of them, and that is cheaper.
void prefer_integers(Encoding& encoding, const std::vector<std::vector<double>>& by_slot,
                     double rows) {
  double step = kInfinity;
  double largest = 0;
  double entries = 0;
  bool alike = true;
  for (const std::vector<double>& values : by_slot) {
    for (const double value : values) {
      ++entries;
      step = std::min(step, std::abs(value));
      largest = std::max(largest, std::abs(value));
      alike = alike && value > 0 && step == largest;
    }
  }
  const double factor = argument_factor(encoding.kernel) * step * step;
  if (!std::isnormal(static_cast<float>(factor)) || !std::isnormal(1 / step)) return;
  for (const std::vector<double>& values : by_slot) {
    if (!std::ranges::all_of(values, [&](double value) { return is_short(value / step); })) return;
  }

  const simd::Routines<float>& routines = simd::routines<float>();
  const double flags_work =
      alike ? 4 + kSparseCost * entries / rows / simd::kFlagsInWord : kInfinity;
  const double shorts_work = routines.short_products != nullptr
                                 ? 4 + routines.short_cost * encoding.columns.size()
                                 : kInfinity;
  const double work = std::min(flags_work, shorts_work);
  if (work >= encoding.work) return;
  encoding.layout = work == flags_work ? Layout::flags : Layout::shorts;
  encoding.work = work;
  encoding.scale = 1 / step;
  encoding.factor = factor;
  std::ranges::fill(encoding.centres, 0.0);
}

}  // namespace

Encoding choose_encoding(const MatrixView& matrix, std::span<const Index> rows,
                         const Kernel& kernel, EncodingOptions options) {
  const SparseMatrix sample = copy_rows(matrix, evenly_spaced(rows, kSampleRows));
  Encoding encoding;
  encoding.kernel = kernel;
  encoding.columns = common_columns(sample);
  encoding.slots = ColumnTable(encoding.columns);

  const double factor = argument_factor(kernel);
  if (!std::isfinite(factor)) refuse_overflow();
  encoding.scale = factor != 0 ? std::ldexp(1.0, std::ilogb(factor) / 2) : 0;
  encoding.factor = factor != 0 ? factor / encoding.scale / encoding.scale : 0;

  std::vector<std::vector<double>> by_slot(encoding.columns.size());
  double rare = 0;
  for (std::size_t k = 0; k < sample.values.size(); ++k) {
    const Index slot = encoding.slots.find(sample.indices[k]);
    if (slot == kNoIndex) {
      ++rare;
    } else {
      by_slot[slot].push_back(sample.values[k]);
    }
  }
  double stored = 0;
  for (const std::vector<double>& values : by_slot) {
    const double centre = options.centre ? median_among_zeros(values, sample.rows()) : 0;
    encoding.centres.push_back(centre);
    const auto at_centre = centre != 0 ? std::ranges::count(values, centre)
                                       : std::ssize(sample.offsets) - 1 - std::ssize(values);
    stored += static_cast<double>(sample.rows() - at_centre);
  }

  const double count = std::max(1.0, static_cast<double>(sample.rows()));
  const auto dense_work = static_cast<double>(encoding.columns.size());
  const double sparse_work = kSparseCost * stored / count;
  encoding.layout = sparse_work < dense_work ? Layout::sparse : Layout::dense;
  encoding.work = std::min(sparse_work, dense_work);
  if (options.integers) prefer_integers(encoding, by_slot, count);
  encoding.work += kSparseCost * rare / count;
  return encoding;
}

}  // namespace karush
