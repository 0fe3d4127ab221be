#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "kernel/encoding/encoded_rows.h"
#include "simd/routines.h"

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

  /// out[m] += the row's product, or overlap, with the rare entries of member m.
  template <bool kOverlaps>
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

/// Rows z (the members), laid out to multiply a row x by all of them at once: common columns in
/// dense panels, and rare ones in an inverted index.
template <class Real>
class Pack {
 public:
  static constexpr std::size_t kPanelWidth = simd::kPanelWidth<Real>;
  /// The most rows x in one call. Their values with one panel stay in the first-level cache.
  static constexpr std::size_t kBatchRows = 48;

  /// The most rows in a pack from `in_parts`.
  static constexpr std::size_t kMostPartRows = 1024;

  Pack() = default;
  Pack(const EncodedRows<Real>& rows, std::span<const Index> members);

  /// Packs of consecutive runs of the members.
  static std::vector<Pack> in_parts(const EncodedRows<Real>& rows, std::span<const Index> members,
                                    ThreadPool& pool);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The number of members, rounded up to whole panels. The padding has finite kernel values.
  [[nodiscard]] std::size_t width() const { return terms_.size(); }

  /// How many members `evaluate` should take at a time.
  [[nodiscard]] std::size_t strip_width() const { return rare_.empty() ? kPanelWidth : width(); }

  /// What `evaluate` needs of some rows x.
  struct Batch {
    Batch(const EncodedRows<Real>& rows, std::span<const Index> members);

    std::size_t size;
    std::array<simd::Entries<Real>, kBatchRows> common;
    std::array<simd::Entries<Real>, kBatchRows> rare;
    std::array<Real, kBatchRows> terms;
    std::array<Real, kBatchRows> steps;
  };

  /// out[r · stride + c] = K(row r of the batch, member `first` + c), for one strip.
  void evaluate(const Batch& batch, std::size_t first, Real* out, std::size_t stride) const;

 private:
  void fill_panel(const EncodedRows<Real>& rows, std::span<const Index> members, Real* panel) const;

  const Encoding* encoding_ = nullptr;
  typename simd::Routines<Real>::Products products_ = nullptr;
  std::size_t size_ = 0;
  Buffer<Real> panels_;
  /// factor · ‖z‖².
  Buffer<Real> terms_;
  /// Empty unless the rows are quantised.
  Buffer<Real> steps_;
  InvertedIndex<Real> rare_;
};

}  // namespace karush
