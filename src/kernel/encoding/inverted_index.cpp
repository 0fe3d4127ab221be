#include "kernel/encoding/inverted_index.h"

#include <array>
#include <bit>
#include <new>
#include <numeric>

namespace karush {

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
        out[posting.member] += kTruth[posting.column == column] * value * posting.value;
      }
    }
  }
}

template class InvertedIndex<float>;
template class InvertedIndex<double>;

}  // namespace karush
