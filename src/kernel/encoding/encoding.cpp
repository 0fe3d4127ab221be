#include "kernel/encoding/encoding.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// Looking at a sampled value costs as much as hundreds of products, so few rows get a small
/// sample.
constexpr std::size_t kFewestSampleRows = 3;
constexpr std::size_t kMostSampleRows = 255;
constexpr std::size_t kPartnersPerSampleRow = 32;
/// A column is common if at least this share of the rows use it: a scattered multiply-add costs
/// as much as some dozens in a panel.
constexpr double kCommonShare = 1.0 / 32;
/// Up to this width every column is common, as a panel then stays in the nearest caches.
constexpr std::size_t kNarrowColumns = 384;
/// What a sparse row's entry costs, in multiply-adds of a dense one.
constexpr double kSparseCost = 2.5;
/// What a term of ‖x − z‖₁ costs, in multiply-adds.
constexpr double kOverlapCost = 2;

std::vector<Index> common_columns(const SparseMatrix& sample) {
  if (sample.columns <= kNarrowColumns) return all_indices(sample.columns);
  const auto enough = static_cast<std::size_t>(std::max(
      std::min<double>(2, sample.rows()), kCommonShare * static_cast<double>(sample.rows())));
  if (4 * sample.indices.size() >= 3 * sample.rows() * sample.columns && sample.rows() > 0)
    return all_indices(sample.columns);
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

/// Switches to integers if the values are multiples of the least of them, and that is cheaper.
void prefer_integers(Encoding& encoding, std::span<const double> values, double rows) {
  double step = kInfinity;
  double largest = 0;
  double entries = 0;
  bool alike = true;
  for (const double value : values) {
    if (value == 0) continue;
    ++entries;
    step = std::min(step, std::abs(value));
    largest = std::max(largest, std::abs(value));
    alike = alike && value > 0 && step == largest;
  }
  const double unit = encoding.scale * step;
  const bool overlaps = takes_overlaps(encoding.kernel);
  const double factor = encoding.factor * (overlaps ? unit : unit * unit);
  if (!std::isnormal(static_cast<float>(factor)) || !std::isnormal(1 / step)) return;
  if (!std::ranges::all_of(values, [&](double value) { return is_short(value / step); })) return;

  const simd::Routines<float>& routines = simd::routines<float>();
  const double flags_work =
      alike ? 4 + kSparseCost * entries / rows / simd::kFlagsInWord : kInfinity;
  const double shorts_work = routines.short_products != nullptr && !overlaps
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

/// Whether 16-bit products are faster, and their error has a bound (`bounds/sum_bound.h`).
bool suits_quantising(const Encoding& encoding) {
  constexpr std::size_t kFewestColumns = 96;
  return encoding.layout == Layout::dense && encoding.has_all_columns &&
         encoding.columns.size() >= kFewestColumns && is_positive_semidefinite(encoding.kernel) &&
         slope_bound(encoding.kernel, 0, 1) && simd::routines<float>().short_products != nullptr;
}

/// Brings the kernel's argument near 1.
void choose_scale(Encoding& encoding, std::span<const double> values) {
  const double factor = argument_factor(encoding.kernel);
  if (!std::isfinite(factor)) refuse_overflow();
  if (traits_of(encoding.kernel.type).argument == KernelArgument::similarity) {
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    encoding.scale = std::isnormal(largest) ? std::ldexp(1.0, -std::ilogb(largest)) : 1;
  } else if (factor == 0) {
    encoding.scale = encoding.factor = 0;
  } else {
    const int power = takes_overlaps(encoding.kernel) ? 1 : 2;
    const int exponent = std::ilogb(factor) / power;
    encoding.scale = std::ldexp(1.0, exponent);
    encoding.factor = std::ldexp(factor, -power * exponent);
  }
}

}  // namespace

Encoding choose_encoding(const MatrixView& matrix, std::span<const Index> rows,
                         const Kernel& kernel, EncodingOptions options) {
  const std::size_t partners = std::max(rows.size(), options.partners);
  const SparseMatrix sample =
      copy_rows(matrix, evenly_spaced(rows, std::clamp(partners / kPartnersPerSampleRow,
                                                       kFewestSampleRows, kMostSampleRows)));
  Encoding encoding;
  encoding.kernel = kernel;
  encoding.columns = common_columns(sample);
  encoding.slots = ColumnTable(encoding.columns);

  choose_scale(encoding, sample.values);

  // The sample's common columns, one after another.
  const std::size_t size = sample.rows();
  std::vector<double> by_slot(encoding.columns.size() * size);
  encoding.has_all_columns = encoding.columns.size() == sample.columns;
  double rare = 0;
  for (std::size_t i = 0; i < size; ++i) {
    for (auto k = sample.offsets[i]; k < sample.offsets[i + 1]; ++k) {
      const Index slot =
          encoding.has_all_columns ? sample.indices[k] : encoding.slots.find(sample.indices[k]);
      rare += slot == kNoIndex;
      if (slot != kNoIndex) by_slot[slot * size + i] = sample.values[k];
    }
  }
  double stored = 0;
  encoding.centres.resize(encoding.columns.size());
  for (std::size_t slot = 0; slot < encoding.columns.size() && size > 0; ++slot) {
    const auto values = std::span(by_slot).subspan(slot * size, size);
    if (options.centre && 2 * std::ranges::count(values, 0.0) < std::ssize(values)) {
      std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
      encoding.centres[slot] = values[size / 2];
    }
    stored += static_cast<double>(size - std::ranges::count(values, encoding.centres[slot]));
  }

  const double count = std::max(1.0, static_cast<double>(sample.rows()));
  const auto dense_work = static_cast<double>(encoding.columns.size());
  const double sparse_work = kSparseCost * stored / count;
  const bool overlaps = takes_overlaps(kernel);
  encoding.layout = sparse_work < dense_work ? Layout::sparse
                    : overlaps               ? Layout::differences
                                             : Layout::dense;
  encoding.work = (overlaps ? kOverlapCost : 1) * std::min(sparse_work, dense_work);
  if (options.integers) prefer_integers(encoding, by_slot, count);
  encoding.quantises = options.integers && suits_quantising(encoding);
  encoding.work += kSparseCost * rare / count;
  return encoding;
}

}  // namespace karush
