#pragma once

// Passes over one dense row. Its values need not be aligned.

#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// Sums are kept in so many parts, as one sum's additions wait for each other.
inline constexpr std::size_t kRowParts = 4;

/// Calls `visit(x, part)` for each vector x of the row, with zeros past its end.
template <class Visit>
KARUSH_INLINE void for_each_vector(const double* row, std::size_t size, Visit visit) {
  constexpr std::size_t kStep = kLanes<double>;
  const auto load = [&](std::size_t k) {
    Vector<double> x;
    __builtin_memcpy(&x, row + k, sizeof x);
    return x;
  };
  std::size_t k = 0;
  for (; k + kRowParts * kStep <= size; k += kRowParts * kStep) {
    KARUSH_UNROLL
    for (std::size_t part = 0; part < kRowParts; ++part) visit(load(k + part * kStep), part);
  }
  for (; k + kStep <= size; k += kStep) visit(load(k), 0);
  if (k == size) return;
  Vector<double> last = {};
  for (std::size_t lane = 0; k + lane < size; ++lane) last[lane] = row[k + lane];
  visit(last, 1);
}

KARUSH_INLINE double total(const Vector<double> (&sums)[kRowParts]) {
  const Vector<double> all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double sum = 0;
  for (std::size_t lane = 0; lane < kLanes<double>; ++lane) sum += all[lane];
  return sum;
}

template <class Value>
void shift_and_scale(const Value* __restrict row, const double* __restrict centres, double scale,
                     std::size_t size, double* __restrict out) {
  for (std::size_t k = 0; k < size; ++k) out[k] = row[k] * scale - centres[k] * scale;
}

template <class Value>
RowHash hash(const Value* row, const std::uint64_t* keys, std::size_t size) {
  std::uint64_t sum = 0;
  std::uint64_t overflows = 0;
  for (std::size_t j = 0; j < size; ++j) {
    const auto bits = bit_cast<std::uint64_t>(row[j] + 0.0);  // −0 is 0.
    const std::uint64_t keyed = bits + keys[j];
    sum +=
        std::uint64_t{static_cast<std::uint32_t>(keyed >> 32)} * static_cast<std::uint32_t>(keyed);
    // The highest exponent, plus 1, reaches the sign bit.
    overflows |= (bits & 0x7FF0000000000000) + 0x0010000000000000;
  }
  return {.sum = sum, .is_finite = overflows >> 63 == 0};
}

/// In squares of 16 bytes a side.
template <class Real>
void transpose(const Real* const* rows, std::size_t depth, Real* panel) {
  using Side [[gnu::vector_size(16), gnu::may_alias, gnu::aligned(4)]] =
      typename Format<Real>::Word;
  constexpr std::size_t kSide = 16 / sizeof(Real);
  constexpr std::size_t kAhead = 4 * kMaxLanes<Real>;
  const std::size_t whole = depth / kSide * kSide;
  for (std::size_t k = 0; k < whole; k += kSide) {
    for (std::size_t m = 0; m < kPanelWidth<Real>; m += kSide) {
      const auto load = [&](std::size_t i) {
        return *reinterpret_cast<const Side*>(rows[m + i] + k);
      };
      const auto store = [&](std::size_t i, Side side) {
        *reinterpret_cast<Side*>(panel + (k + i) * kPanelWidth<Real> + m) = side;
      };
      __builtin_prefetch(rows[m + k / kSide % kSide] + k + kAhead);
      const Side a = load(0);
      const Side b = load(1);
      if constexpr (kSide == 2) {
        store(0, Side{a[0], b[0]});
        store(1, Side{a[1], b[1]});
      } else {
        const Side c = load(2);
        const Side d = load(3);
        const Side pairs[4] = {
            __builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(c, d, 0, 4, 1, 5),
            __builtin_shufflevector(a, b, 2, 6, 3, 7), __builtin_shufflevector(c, d, 2, 6, 3, 7)};
        KARUSH_UNROLL
        for (std::size_t i = 0; i < 4; i += 2) {
          store(i, __builtin_shufflevector(pairs[i], pairs[i + 1], 0, 1, 4, 5));
          store(i + 1, __builtin_shufflevector(pairs[i], pairs[i + 1], 2, 3, 6, 7));
        }
      }
    }
  }
  for (std::size_t k = whole; k < depth; ++k) {
    for (std::size_t m = 0; m < kPanelWidth<Real>; ++m)
      panel[k * kPanelWidth<Real> + m] = rows[m][k];
  }
}

inline double squared_norm(const double* row, std::size_t size) {
  Vector<double> sums[kRowParts] = {};
  for_each_vector(row, size, [&](Vector<double> x, std::size_t part) { sums[part] += x * x; });
  return total(sums);
}

inline double least_step(const double* row, std::size_t size) {
  // Below 2¹⁵ and √2³¹, by more than rounding can add.
  constexpr double kLargestValue = 32'700;
  constexpr double kLargestNorm = 46'000;
  Vector<double> tops[kRowParts] = {};
  double largest_run = 0;
  for (std::size_t first = 0; first < size; first += kQuantisedRun) {
    Vector<double> sums[kRowParts] = {};
    for_each_vector(row + first, min(kQuantisedRun, size - first),
                    [&](Vector<double> x, std::size_t part) {
                      tops[part] = max(tops[part], x * x);
                      sums[part] += x * x;
                    });
    largest_run = max(largest_run, total(sums));
  }
  double largest = 0;
  for (std::size_t lane = 0; lane < kRowParts * kLanes<double>; ++lane)
    largest = max(largest, tops[lane / kLanes<double>][lane % kLanes<double>]);
  return max(__builtin_sqrt(largest) / kLargestValue, __builtin_sqrt(largest_run) / kLargestNorm);
}

inline QuantisedSums quantise(const double* row, std::size_t size, double step, void* integers) {
  using Short [[gnu::may_alias]] = std::int16_t;
  // Adding and subtracting this rounds to an integer.
  constexpr double kRounder = 0x1.8p52;
  const double inverse = 1 / step;
  auto* __restrict out = static_cast<Short*>(integers);
  for (std::size_t k = 0; k < size; ++k)
    out[k] = static_cast<std::int16_t>(
        static_cast<std::int32_t>((row[k] * inverse + kRounder) - kRounder));
  Vector<double> squares[kRowParts] = {};
  Vector<double> errors[kRowParts] = {};
  for_each_vector(row, size, [&](Vector<double> x, std::size_t part) {
    const Vector<double> rounded = step * ((x * inverse + kRounder) - kRounder);
    squares[part] += rounded * rounded;
    errors[part] += (x - rounded) * (x - rounded);
  });
  return {.squared_norm = total(squares), .squared_error = total(errors)};
}

}  // namespace karush::simd::KARUSH_NAMESPACE
