#include "kernel/encoding/pack.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <numeric>

#include "simd/dispatch.h"

namespace karush {
namespace {

template <class Real>
auto products_for(const Encoding& encoding) {
  const simd::Routines<Real>& routines = simd::routines<Real>();
  if (encoding.is_quantised<Real>()) return routines.quantised_products;
  switch (encoding.layout) {
    case Layout::sparse:
      return takes_overlaps(encoding.kernel) ? routines.sparse_overlaps : routines.sparse_products;
    case Layout::differences:
      return takes_overlaps(encoding.kernel) ? routines.dense_l1_distances
                                             : routines.dense_distances;
    case Layout::shorts:
      return routines.short_products;
    case Layout::flags:
      return routines.flag_products;
    case Layout::dense:
      break;
  }
  return routines.dense_products;
}

}  // namespace

template <class Real>
InvertedIndex<Real>::InvertedIndex(const EncodedRows<Real>& rows, std::span<const Index> members) {
  std::size_t total = 0;
  for (const Index member : members) total += rows[member].rare.size;
  if (total == 0) return;
  if (total >= kNoIndex) throw std::bad_alloc();

  // A counting sort by bucket.
  const std::size_t buckets = std::bit_ceil(total + 1);
  bucket_of_.shift = 64 - std::countr_zero(buckets);
  starts_.resize(buckets + 1);
  for (const Index member : members) {
    const simd::Entries<Real>& rare = rows[member].rare;
    for (std::size_t k = 0; k < rare.size; ++k) ++starts_[bucket_of_(rare.slots[k])];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  postings_.resize(total);
  for (Index m = 0; m < members.size(); ++m) {
    const auto [values, slots, size] = rows[members[m]].rare;
    for (std::size_t k = 0; k < size; ++k) {
      postings_[--starts_[bucket_of_(slots[k])]] = {
          .column = slots[k], .member = m, .value = values[k]};
    }
  }
}

template <class Real>
template <bool kOverlaps>
void InvertedIndex<Real>::add_products(const simd::Entries<Real>& row, Real* out) const {
  // Zeroes a bucket's other columns. Without a table, compilers emit a branch.
  static constexpr std::array<Real, 2> kTruth{0, 1};
  // Finding many buckets first lets their cache misses overlap.
  constexpr std::size_t kRun = 32;
  std::array<std::array<Index, 2>, kRun> bounds;
  for (std::size_t first = 0; first < row.size; first += kRun) {
    const std::size_t count = std::min(kRun, row.size - first);
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t bucket = bucket_of_(row.slots[first + k]);
      bounds[k] = {starts_[bucket], starts_[bucket + 1]};
      __builtin_prefetch(postings_.data() + bounds[k][0]);
    }
    for (std::size_t k = 0; k < count; ++k) {
      const Index column = row.slots[first + k];
      const Real value = row.values[first + k];
      for (Index p = bounds[k][0]; p < bounds[k][1]; ++p) {
        const Posting& posting = postings_[p];
        const Real x = kTruth[posting.column == column] * value;
        out[posting.member] += kOverlaps ? overlap(x, posting.value) : x * posting.value;
      }
    }
  }
}

template class InvertedIndex<float>;
template class InvertedIndex<double>;

template <class Real>
Pack<Real>::Pack(const EncodedRows<Real>& rows, std::span<const Index> members)
    : encoding_(rows.encoding().get()),
      products_(products_for<Real>(*encoding_)),
      size_(members.size()),
      rare_(rows, members) {
  assign_zeros(terms_, round_up(members.size(), kPanelWidth));
  for (std::size_t m = 0; m < members.size(); ++m) {
    terms_[m] = static_cast<Real>(encoding_->factor * rows[members[m]].squared_norm);
  }
  if (encoding_->is_quantised<Real>()) {
    assign_zeros(steps_, width());
    for (std::size_t m = 0; m < members.size(); ++m) steps_[m] = rows[members[m]].step;
  }
  const std::size_t depth = encoding_->depth<Real>();
  // The loops offset the pointer even where there are no features, so it must not be null.
  panels_.resize(width() * std::max<std::size_t>(depth, 1));
  for (std::size_t first = 0; first < members.size(); first += kPanelWidth) {
    fill_panel(rows, members.subspan(first, std::min(kPanelWidth, members.size() - first)),
               panels_.data() + first * depth);
  }
}

template <class Real>
void Pack<Real>::fill_panel(const EncodedRows<Real>& rows, std::span<const Index> members,
                            Real* panel) const {
  const std::size_t depth = encoding_->depth<Real>();
  if (encoding_->has_slots()) std::fill_n(panel, depth * kPanelWidth, Real{0});
  if (encoding_->layout == Layout::flags) {
    constexpr std::size_t kLanes = simd::kMaxLanes<Real>;
    for (std::size_t m = 0; m < members.size(); ++m) {
      const auto [values, slots, size] = rows[members[m]].common;
      auto* flag = reinterpret_cast<unsigned char*>(panel + m % kLanes) +
                   m / kLanes * simd::kFlagBits<Real> / 8;
      for (std::size_t k = 0; k < size; ++k) flag[slots[k] * kLanes * sizeof(Real)] = 1;
    }
    return;
  }
  if (encoding_->layout == Layout::sparse) {
    for (std::size_t m = 0; m < members.size(); ++m) {
      const auto [values, slots, size] = rows[members[m]].common;
      for (std::size_t k = 0; k < size; ++k) panel[slots[k] * kPanelWidth + m] = values[k];
    }
    return;
  }
  // The padding repeats the last row.
  std::array<const Real*, kPanelWidth> sources{};
  for (std::size_t m = 0; m < kPanelWidth; ++m)
    sources[m] = rows[members[std::min(m, members.size() - 1)]].common.values;
  simd::routines<Real>().transpose(sources.data(), depth, panel);
}

template <class Real>
Pack<Real>::Batch::Batch(const EncodedRows<Real>& rows, std::span<const Index> members)
    : size(members.size()) {
  const double factor = rows.encoding()->factor;
  for (std::size_t r = 0; r < size; ++r) {
    const EncodedRow<Real>& row = rows[members[r]];
    common[r] = row.common;
    rare[r] = row.rare;
    if (rows.encoding()->template is_quantised<Real>()) steps[r] = row.step;
    terms[r] = static_cast<Real>(factor * row.squared_norm);
  }
}

template <class Real>
void Pack<Real>::evaluate(const Batch& batch, std::size_t first, Real* out,
                          std::size_t stride) const {
  for (std::size_t c = 0; c < strip_width(); c += kPanelWidth) {
    products_(batch.common.data(), panels_.data() + (first + c) * encoding_->depth<Real>(),
              {.values = out + c, .rows = batch.size, .width = kPanelWidth, .stride = stride});
  }
  for (std::size_t r = 0; r < batch.size && !steps_.empty(); ++r) {
    using Line = Eigen::Array<Real, kPanelWidth, 1>;
    Line::MapAligned(out + r * stride) *= batch.steps[r] * Line::MapAligned(&steps_[first]);
  }
  if (!rare_.empty()) {
    const auto add = takes_overlaps(encoding_->kernel)
                         ? &InvertedIndex<Real>::template add_products<true>
                         : &InvertedIndex<Real>::template add_products<false>;
    for (std::size_t r = 0; r < batch.size; ++r) (rare_.*add)(batch.rare[r], out + r * stride);
  }

  simd::routines<Real>().apply_kernel(
      {.values = out, .rows = batch.size, .width = strip_width(), .stride = stride},
      encoding_->parameters<Real>(), batch.terms.data(), terms_.data() + first);
}

template <class Real>
std::vector<Pack<Real>> Pack<Real>::in_parts(const EncodedRows<Real>& rows,
                                             std::span<const Index> members, ThreadPool& pool) {
  // Dense panels should stay in the second-level cache. Sparse rows gain more from a long index.
  const Encoding& encoding = *rows.encoding();
  const std::size_t cached_rows = 600'000 / ((encoding.depth<Real>() + 1) * sizeof(Real)) + 1;
  const std::size_t part_rows = encoding.has_slots()
                                    ? kMostPartRows
                                    : std::min(kMostPartRows, round_up(cached_rows, kPanelWidth));
  std::vector<Pack> parts(divide_up(members.size(), part_rows));
  pool.run_ranges(members.size(), part_rows, [&](std::size_t begin, std::size_t end) {
    parts[begin / part_rows] = Pack(rows, members.subspan(begin, end - begin));
  });
  return parts;
}

template class Pack<float>;
template class Pack<double>;

}  // namespace karush
