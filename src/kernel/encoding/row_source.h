#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/lazy.h"
#include "kernel/encoding/encoded_rows.h"

namespace karush {

/// Rows in one encoding. They come from a stored copy, or are encoded again from the caller's
/// matrix each time that they are needed. The numbers are the same either way.
class RowSource {
 public:
  /// The rows that were asked for are `members` of `*rows`.
  template <class Real>
  struct Selection {
    const EncodedRows<Real>* rows;
    std::span<const Index> members;
    /// What those two point to, unless the rows are stored.
    std::unique_ptr<EncodedRows<Real>> own_rows{};
    std::vector<Index> own_members{};

    const EncodedRow<Real>& operator[](std::size_t i) const { return (*rows)[members[i]]; }
  };

  explicit RowSource(EncodedRows<double> stored);
  /// Reads the given rows in place. The matrix's values must outlive the source.
  RowSource(std::shared_ptr<const Encoding> encoding, const MatrixView& matrix,
            std::vector<Index> rows);

  [[nodiscard]] const std::shared_ptr<const Encoding>& encoding() const { return encoding_; }
  [[nodiscard]] std::size_t size() const { return exact_ ? exact_->size() : rows_.size(); }
  /// Null if the rows are read in place.
  [[nodiscard]] const EncodedRows<double>* stored() const { return exact_ ? &*exact_ : nullptr; }

  /// `members` must outlive the selection.
  template <class Real>
  [[nodiscard]] Selection<Real> select(std::span<const Index> members, ThreadPool& pool) const;

  /// Each row's `squared_norm`.
  [[nodiscard]] std::vector<double> squared_norms(ThreadPool& pool) const;

 private:
  std::shared_ptr<const Encoding> encoding_;
  std::optional<EncodedRows<double>> exact_;
  std::shared_ptr<Lazy<EncodedRows<float>>> rounded_ = std::make_shared<Lazy<EncodedRows<float>>>();
  std::optional<MatrixView> matrix_;
  std::vector<Index> rows_;
};

}  // namespace karush
