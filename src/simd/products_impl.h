#pragma once

// Rows against a panel. Each row's result is the same whichever rows it is computed beside.

#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// Three quarters of the registers hold sums: six rows by this many vectors.
inline constexpr std::size_t kDenseRows = 6;
inline constexpr std::size_t kDenseVectors = kRegisters / 8;

/// A way to compare two dense rows: `add` takes in one feature, and `finish` gives the result.
template <class Real>
struct Product {
  using Sum = Vector<Real>;
  KARUSH_INLINE static Sum add(Sum sum, Vector<Real> x, Vector<Real> z) { return sum + x * z; }
  KARUSH_INLINE static Vector<Real> finish(Sum sum) { return sum; }
};

template <class Real>
struct Distance {
  using Sum = Vector<Real>;
  KARUSH_INLINE static Sum add(Sum sum, Vector<Real> x, Vector<Real> z) {
    return sum + (x - z) * (x - z);
  }
  KARUSH_INLINE static Vector<Real> finish(Sum sum) { return Real{-0.5} * sum; }
};

template <class Real, class Comparison, std::size_t kRows>
KARUSH_INLINE void dense_patch(const Entries<Real>* rows, const Real* panel, Real* out,
                               std::size_t stride) {
  typename Comparison::Sum sums[kRows][kDenseVectors];
  KARUSH_UNROLL
  for (std::size_t r = 0; r < kRows; ++r) {
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kDenseVectors; ++v) sums[r][v] = typename Comparison::Sum{};
  }
  const std::size_t depth = rows[0].size;
#ifndef __AVX512F__  // There a step is long enough, and two would spill the integer sums.
#pragma GCC unroll 2
#endif
  for (std::size_t k = 0; k < depth; ++k, panel += kPanelWidth<Real>) {
    Vector<Real> z[kDenseVectors];
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kDenseVectors; ++v) z[v] = at(panel + v * kLanes<Real>);
    KARUSH_UNROLL
    for (std::size_t r = 0; r < kRows; ++r) {
      const Vector<Real> x = splat(rows[r].values[k]);
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kDenseVectors; ++v) {
        sums[r][v] = Comparison::add(sums[r][v], x, z[v]);
      }
    }
  }
  KARUSH_UNROLL
  for (std::size_t r = 0; r < kRows; ++r) {
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kDenseVectors; ++v) {
      at(out + r * stride + v * kLanes<Real>) = Comparison::finish(sums[r][v]);
    }
  }
}

/// A few rows cross the whole panel while they are in the nearest cache.
template <class Real, class Comparison, std::size_t kRows>
KARUSH_INLINE void dense_rows(const Entries<Real>* rows, const Real* panel, Block<Real> out,
                              std::size_t& r) {
  for (; r + kRows <= out.rows; r += kRows) {
    for (std::size_t c = 0; c < kPanelWidth<Real>; c += kDenseVectors * kLanes<Real>) {
      dense_patch<Real, Comparison, kRows>(rows + r, panel + c, out.values + r * out.stride + c,
                                           out.stride);
    }
  }
}

template <class Real, template <class> class Comparison>
void dense(const Entries<Real>* rows, const Real* panel, Block<Real> out) {
  std::size_t done = 0;
  dense_rows<Real, Comparison<Real>, kDenseRows>(rows, panel, out, done);
  dense_rows<Real, Comparison<Real>, 2>(rows, panel, out, done);
  dense_rows<Real, Comparison<Real>, 1>(rows, panel, out, done);
}

template <class Real>
void sparse_products(const Entries<Real>* rows, const Real* panel, Block<Real> out) {
  constexpr std::size_t kVectors = kPanelVectors<Real> < 8 ? kPanelVectors<Real> : 8;
  for (std::size_t c = 0; c < kPanelWidth<Real>; c += kVectors * kLanes<Real>) {
    for (std::size_t r = 0; r < out.rows; ++r) {
      const Entries<Real> row = rows[r];
      Vector<Real> sums[kVectors] = {};
      for (std::size_t k = 0; k < row.size; ++k) {
        const Real* z = panel + row.slots[k] * kPanelWidth<Real> + c;
        const Vector<Real> x = splat(row.values[k]);
        KARUSH_UNROLL
        for (std::size_t v = 0; v < kVectors; ++v) sums[v] += x * at(z + v * kLanes<Real>);
      }
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        at(out.values + r * out.stride + c + v * kLanes<Real>) = sums[v];
      }
    }
  }
}

template <class Real>
void accumulate(Block<Real> block, const Real* weights, Real* sums) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t c = 0; c < block.width; c += kVectors * kLanes<Real>) {
    Vector<Real> w[kVectors];
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) w[v] = at(weights + c + v * kLanes<Real>);
    for (std::size_t r = 0; r < block.rows; ++r) {
      const Real* values = block.values + r * block.stride + c;
      Vector<Real> sum = at(sums + r * kMaxLanes<Real>);
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) sum += w[v] * at(values + v * kLanes<Real>);
      at(sums + r * kMaxLanes<Real>) = sum;
    }
  }
}

template <class Real>
void add_rows(Block<Real> block, const Real* weights, Real* sums) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t c = 0; c < block.width; c += kVectors * kLanes<Real>) {
    Vector<Real> sum[kVectors] = {};
    for (std::size_t r = 0; r < block.rows; ++r) {
      const Real* values = block.values + r * block.stride + c;
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v)
        sum[v] += weights[r] * at(values + v * kLanes<Real>);
    }
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) at(sums + c + v * kLanes<Real>) += sum[v];
  }
}

// Exact products of rows whose words hold several small integers each.

/// Sums in 32-bit lanes, of which a float64 result has two.
template <class Real>
struct IntegerSums {
  using Sum [[gnu::vector_size(kVectorBytes)]] = std::uint32_t;

  KARUSH_INLINE static Vector<Real> finish(Sum sum) {
    using Signed [[gnu::vector_size(kVectorBytes)]] = std::int32_t;
    if constexpr (sizeof(Real) == sizeof(float)) {
      return __builtin_convertvector(bit_cast<Signed>(sum), Vector<Real>);
    } else {
      // The halves' sum, offset to be positive, becomes the low bits of a number just above 2⁵².
      const auto halves = bit_cast<Bits<Real>>(sum);
      const Bits<Real> total = (halves + (halves >> 32) + 0x80000000) & 0xFFFFFFFF;
      return bit_cast<Vector<Real>>(total | 0x4330000000000000) - (0x1p52 + 0x1p31);
    }
  }
};

#ifdef __AVX2__
template <class Real>
struct ShortProduct : IntegerSums<Real> {
  using Sum = typename IntegerSums<Real>::Sum;

  KARUSH_INLINE static Sum add(Sum sum, Vector<Real> x, Vector<Real> z) {
#if defined(__AVX512VNNI__)
    // GCC 12 copies every sum to and fro around the intrinsic.
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(z));
    return sum;
#elif defined(__AVX512BW__)
    return sum + bit_cast<Sum>(_mm512_madd_epi16(bit_cast<__m512i>(x), bit_cast<__m512i>(z)));
#else
    return sum + bit_cast<Sum>(_mm256_madd_epi16(bit_cast<__m256i>(x), bit_cast<__m256i>(z)));
#endif
  }
};
#endif

/// One integer addition counts a feature for four vectors of rows.
template <class Real>
void flag_products(const Entries<Real>* rows, const Real* panel, Block<Real> out) {
  using Word = typename Format<Real>::Word;
  constexpr std::size_t kParts = kMaxLanes<Real> / kLanes<Real>;
  constexpr Word kMostCounted = (Word{1} << kFlagBits<Real>)-1;
  // The lowest bits of this number are its excess over it.
  constexpr Real kBase = 1 / Format<Real>::kEpsilon;
  for (std::size_t r = 0; r < out.rows; ++r) {
    const Entries<Real> row = rows[r];
    std::size_t k = 0;
    // The counters are emptied before they can overflow, which few rows need twice.
    do {
      const bool first = k == 0;
      Bits<Real> counters[kParts] = {};
      const std::size_t end = min<std::size_t>(k + kMostCounted, row.size);
#pragma GCC unroll 2
      for (; k < end; ++k) {
        const Real* z = panel + row.slots[k] * kMaxLanes<Real>;
        KARUSH_UNROLL
        for (std::size_t p = 0; p < kParts; ++p)
          counters[p] += bit_cast<Bits<Real>>(at(z + p * kLanes<Real>));
      }
      KARUSH_UNROLL
      for (std::size_t i = 0; i < kFlagsInWord * kParts; ++i) {
        const Bits<Real> count =
            counters[i % kParts] >> (i / kParts * kFlagBits<Real>)&kMostCounted;
        const Vector<Real> value = bit_cast<Vector<Real>>(count | bit_cast<Word>(kBase)) - kBase;
        Vector<Real>& sum = at(out.values + r * out.stride + i * kLanes<Real>);
        sum = first ? value : sum + value;
      }
    } while (k < row.size);
  }
}

}  // namespace karush::simd::KARUSH_NAMESPACE
