#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "kernel/encoding/encoded_rows.h"

namespace karush {

/// The rare entries of some rows, by column. Columns are hashed into buckets that they may share,
/// so the memory follows the entries.
template <class Real>
class InvertedIndex {
 public:
  struct Posting {
    Index column;
    Index member;
    Real value;
  };

  /// Gives a column's bucket.
  struct Hash {
    int shift = 0;
    constexpr std::size_t operator()(Index column) const {
      return (column * std::uint64_t{0x9E3779B97F4A7C15}) >> shift;
    }
  };

  InvertedIndex() = default;
  InvertedIndex(const EncodedRows<Real>& rows, std::span<const Index> members);

  [[nodiscard]] bool empty() const { return postings_.empty(); }

  /// out[m] += the row's product with the rare entries of member m.
  void add_products(const simd::Entries<Real>& row, Real* out) const;

  /// For a copy on a GPU. Bucket b has the postings from `starts()[b]` up to `starts()[b + 1]`.
  [[nodiscard]] Hash hash() const { return bucket_of_; }
  [[nodiscard]] std::span<const Index> starts() const { return starts_; }
  [[nodiscard]] std::span<const Posting> postings() const { return postings_; }

 private:
  Hash bucket_of_;
  std::vector<Index> starts_;
  Buffer<Posting> postings_;
};

}  // namespace karush
