#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernel/encoding/encoding.h"
#include "simd/routines.h"

namespace karush {

template <class Real>
struct EncodedRow {
  simd::Entries<Real> common;
  /// Its `slots` are the matrix's own column numbers.
  simd::Entries<Real> rare;
  /// ‖x‖², for ‖x‖² + ‖z‖² − 2x·z, or ‖x‖₁ if the kernel takes overlaps. In the `differences`
  /// layout, over the rare columns only.
  double squared_norm;
  /// Only in a quantised row x̃ = step · integers, whose `squared_norm` is ‖x̃‖²: the step, ‖x − x̃‖
  /// and ‖x̃‖² − ‖x‖². All are infinite for a row that has no such form.
  float step;
  float error;
  float norm_error;
};

/// A copy of some rows of a matrix, in an encoding.
template <class Real>
class EncodedRows {
 public:
  EncodedRows(std::shared_ptr<const Encoding> encoding, const MatrixView& matrix,
              std::span<const Index> rows, ThreadPool& pool);

  /// The same rows in their rough form.
  EncodedRows(const EncodedRows<double>& exact, ThreadPool& pool);

  // Rows point into the pieces, so a copy would point into its original.
  EncodedRows(EncodedRows&&) noexcept = default;
  EncodedRows& operator=(EncodedRows&&) noexcept = default;

  [[nodiscard]] const std::shared_ptr<const Encoding>& encoding() const { return encoding_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// False if an integer encoding cannot represent some row. The rows must not be used then.
  [[nodiscard]] bool fit() const { return std::ranges::all_of(pieces_, &Piece::fits); }
  /// Of float64 rows, over all their columns in any layout.
  [[nodiscard]] double largest_squared_norm() const {
    return pieces_.empty()
               ? 0
               : std::ranges::max_element(pieces_, {}, &Piece::largest_norm)->largest_norm;
  }
  const EncodedRow<Real>& operator[](std::size_t row) const { return rows_[row]; }

 private:
  template <class>
  friend class EncodedRows;

  /// The entries of a run of rows, which one thread fills.
  struct Piece {
    Buffer<Real> values;
    Buffer<Index> slots;
    bool fits = true;
    double largest_norm = 0;

    void note_norm(double norm) {
      largest_norm = std::isnan(norm) ? kInfinity : std::max(largest_norm, norm);
    }
  };

  void encode_piece(const MatrixView& matrix, std::span<const Index> rows, std::size_t begin);
  template <class Value>
  void encode_plain_piece(std::span<const Value> values, const MatrixView& matrix,
                          std::span<const Index> rows, std::size_t begin);
  /// The piece starts at row `begin`, and at row `first` of `exact`.
  void round_piece(const EncodedRows<double>& exact, std::size_t first, std::size_t begin,
                   std::size_t end);
  void link_piece(std::size_t begin, std::size_t end);

  std::shared_ptr<const Encoding> encoding_;
  std::size_t piece_rows_;
  std::vector<Piece> pieces_;
  /// Rows of one known size are here instead, where large pages can hold them.
  Buffer<Real> plain_values_;
  Buffer<EncodedRow<Real>> rows_;
};

/// Whether the matrix is dense, and the encoding only shifts and scales its values.
bool is_plain(const Encoding& encoding, const MatrixView& matrix);

/// Whether ‖x‖² + ‖z‖² − 2x·z would lose too many digits, given the largest ‖x‖². Throws
/// `InputError` if that is too large for float64.
bool products_cancel(const Encoding& encoding, double largest_squared_norm);

/// Chooses an encoding for the given rows, and encodes them. Throws `InputError` if their squares
/// are too large for float64.
EncodedRows<double> encode_rows(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, EncodingOptions options, ThreadPool& pool);

/// The same, given what `choose_encoding` chose. That is replaced if it does not suit all the rows.
EncodedRows<double> encode_rows(const MatrixView& matrix, std::span<const Index> rows,
                                Encoding encoding, EncodingOptions options, ThreadPool& pool);

}  // namespace karush
