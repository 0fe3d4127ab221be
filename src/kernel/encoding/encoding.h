#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "base/numbers.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "karush/kernel.h"
#include "kernel/functions/kernel.h"
#include "simd/routines.h"

namespace karush {

/// How the common columns of a row are stored and multiplied.
enum class Layout : std::uint8_t {
  sparse,
  dense,
  /// Dense, and distances come from differences, because ‖x‖² + ‖z‖² − 2x·z would cancel, or
  /// because they are ‖x − z‖₁, for which that is no faster.
  differences,
  /// Dense 16-bit integers, for values that are all small multiples of one step, such as pixels.
  shorts,
  /// Sparse, for values that are all zero or one step, such as one-hot codes. x·z is a count.
  flags,
};

/// The form in which a set of rows is cheapest and safest to multiply, chosen from their values.
/// A value x is stored as (x − centre) · scale. Common columns get slots in dense panels, and rare
/// ones, such as most words of a text, go through an inverted index.
struct Encoding {
  Kernel kernel;
  Layout layout = Layout::dense;
  /// Whether the rows' rough form is not float32, but 16-bit multiples of each row's own `step`.
  bool quantises = false;
  /// Whether every column of the matrix is common.
  bool has_all_columns = false;
  /// The common columns in rising order, and each one's slot among them.
  std::vector<Index> columns;
  ColumnTable slots;
  /// By slot. A median keeps a mostly constant column sparse, and 0 is the rare columns' centre.
  std::vector<double> centres;
  /// A power of two, so that scaling is exact, which keeps the products in float32's range. With
  /// integers, one over the step.
  double scale = 1;
  /// The factor in the kernel's argument, for the scaled values.
  double factor = 1;
  /// The cost of one product, in dense multiply-adds.
  double work = 1;

  [[nodiscard]] bool has_integers() const {
    return layout == Layout::shorts || layout == Layout::flags;
  }
  [[nodiscard]] bool has_slots() const {
    return layout == Layout::sparse || layout == Layout::flags;
  }

  template <class Real>
  [[nodiscard]] bool is_quantised() const {
    return quantises && std::is_same_v<Real, float>;
  }

  template <class Real>
  [[nodiscard]] KernelParameters<Real> parameters() const {
    return {kernel.type, static_cast<Real>(factor), static_cast<Real>(kernel.coef0), kernel.degree};
  }

  /// The kernel's `magnitude` at a row whose scaled values have this squared norm.
  [[nodiscard]] double magnitude(double squared_norm) const {
    return magnitude_of(kernel, std::abs(factor) * squared_norm);
  }

  /// The number of `Real` words that a row takes in a panel.
  template <class Real>
  [[nodiscard]] std::size_t depth() const {
    if (layout == Layout::flags) return divide_up(columns.size(), simd::kFlagsInWord);
    if (layout != Layout::shorts && !is_quantised<Real>()) return columns.size();
    return divide_up(columns.size() * sizeof(std::int16_t), sizeof(double)) * sizeof(double) /
           sizeof(Real);
  }
};

/// The nearest integer, for a value well within 2⁵¹.
inline double nearest_integer(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

/// Whether the value is a 16-bit integer, to within the rounding of its scaling.
inline bool is_short(double value) {
  const double size = std::abs(value);
  return (size <= 32767) &
         (std::abs(value - nearest_integer(value)) <= 2 * kEpsilon<double> * size);
}

/// What an encoding is allowed to do.
struct EncodingOptions {
  /// Move the origin.
  bool centre = false;
  /// Store integers, if the sample allows. Other rows may then not fit. Wide rows are quantised.
  bool integers = false;
  /// How many rows each of these may be multiplied by, if that is more than their own number.
  std::size_t partners = 0;
};

/// Looks at a sample of the given rows.
Encoding choose_encoding(const MatrixView& matrix, std::span<const Index> rows,
                         const Kernel& kernel, EncodingOptions options);

}  // namespace karush
