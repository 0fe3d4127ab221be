#pragma once

// Rows against a panel. Each row's result is the same whichever rows it is computed beside.

#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// Three quarters of the registers hold sums: six rows by this many vectors.
inline constexpr std::size_t kDenseRows = 6;
inline constexpr std::size_t kDenseVectors = kRegisters / 8;

/// A way to compare two rows: `add` takes in one feature, and `finish` gives the result.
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

template <class Real>
struct L1Distance : Distance<Real> {
  KARUSH_INLINE static Vector<Real> add(Vector<Real> sum, Vector<Real> x, Vector<Real> z) {
    return sum + abs<Real>(x - z);
  }
};

template <class Real>
struct Overlap {
  KARUSH_INLINE static Vector<Real> add(Vector<Real> sum, Vector<Real> x, Vector<Real> z) {
    // z times the sign of x, held between 0 and |x|.
    const auto sign = bit_cast<Bits<Real>>(x) ^ bit_cast<Bits<Real>>(abs<Real>(x));
    const auto along = bit_cast<Vector<Real>>(bit_cast<Bits<Real>>(z) ^ sign);
    return sum + min(max(along, Vector<Real>{}), abs<Real>(x));
  }
};

/// Some of the features. Between two such runs, the unfinished sums wait in the output.
struct Features {
  std::size_t begin;
  std::size_t end;
};

template <class Real, class Comparison, std::size_t kRows, std::size_t kVectors, bool kFetches>
KARUSH_INLINE void dense_patch(const Entries<Real>* rows, const Real* panel, Features features,
                               Real* out, std::size_t stride) {
  using Sum = typename Comparison::Sum;
  constexpr bool kAddsRuns = requires { Comparison::kRunWords; };
  Sum sums[kRows][kVectors];
  KARUSH_UNROLL
  for (std::size_t r = 0; r < kRows; ++r) {
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v)
      sums[r][v] = features.begin == 0 || kAddsRuns
                       ? Sum{}
                       : bit_cast<Sum>(at(out + r * stride + v * kLanes<Real>));
  }
  const std::size_t next_run = (features.end - features.begin) * kPanelWidth<Real>;
  panel += features.begin * kPanelWidth<Real>;
#ifndef __AVX512F__  // There a step is long enough, and two would spill the integer sums.
#pragma GCC unroll 2
#endif
  for (std::size_t k = features.begin; k < features.end; ++k, panel += kPanelWidth<Real>) {
    for (std::size_t v = 0; v < kVectors && kFetches; v += 64 / kVectorBytes)
      __builtin_prefetch(panel + next_run + v * kLanes<Real>, 0, 2);
    Vector<Real> z[kVectors];
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) z[v] = at(panel + v * kLanes<Real>);
    KARUSH_UNROLL
    for (std::size_t r = 0; r < kRows; ++r) {
      const Vector<Real> x = splat(rows[r].values[k]);
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) sums[r][v] = Comparison::add(sums[r][v], x, z[v]);
    }
  }
  const bool is_last = features.end == rows[0].size;
  KARUSH_UNROLL
  for (std::size_t r = 0; r < kRows; ++r) {
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) {
      Vector<Real>& result = at(out + r * stride + v * kLanes<Real>);
      if constexpr (kAddsRuns) {
        result = Comparison::finish(sums[r][v]) + (features.begin == 0 ? Vector<Real>{} : result);
      } else {
        result = is_last ? Comparison::finish(sums[r][v]) : bit_cast<Vector<Real>>(sums[r][v]);
      }
    }
  }
}

/// A few rows cross the whole panel while they are in the nearest cache. Fewer rows take more of it
/// at a time, so that enough sums are in flight.
/// With `kFetches`, only the first few do, and they ask for the memory that follows these features.
template <class Real, class Comparison, std::size_t kRows, bool kFetches = false>
KARUSH_INLINE void dense_rows(const Entries<Real>* rows, const Real* panel, Features features,
                              Block<Real> out, std::size_t& r) {
  constexpr std::size_t kWidest = kRows == kDenseRows ? kDenseVectors : 8 / kRows;
  constexpr std::size_t kVectors = kWidest < kPanelVectors<Real> ? kWidest : kPanelVectors<Real>;
  for (; r + kRows <= out.rows && (r == 0 || !kFetches); r += kRows) {
    for (std::size_t c = 0; c < kPanelWidth<Real>; c += kVectors * kLanes<Real>) {
      dense_patch<Real, Comparison, kRows, kVectors, kFetches>(
          rows + r, panel + c, features, out.values + r * out.stride + c, out.stride);
    }
  }
}

template <class Real, template <class> class Comparison>
void dense(const Entries<Real>* rows, const Real* panel, Block<Real> out) {
  // So many features of a panel, and of the rows, stay in the second-level cache.
  std::size_t run = 384;
  if constexpr (requires { Comparison<Real>::kRunWords; }) run = Comparison<Real>::kRunWords;
  constexpr std::size_t kFewestFetched = 64;
  const std::size_t depth = out.rows > 0 ? rows[0].size : 0;
  for (std::size_t begin = 0; begin == 0 || begin < depth; begin += run) {
    const Features features{begin, min(begin + run, depth)};
    std::size_t done = 0;
    if (depth >= kFewestFetched)
      dense_rows<Real, Comparison<Real>, kDenseRows, true>(rows, panel, features, out, done);
    dense_rows<Real, Comparison<Real>, kDenseRows>(rows, panel, features, out, done);
    dense_rows<Real, Comparison<Real>, 2>(rows, panel, features, out, done);
    dense_rows<Real, Comparison<Real>, 1>(rows, panel, features, out, done);
  }
}

template <class Real, template <class> class Comparison>
void sparse(const Entries<Real>* rows, const Real* panel, Block<Real> out) {
  constexpr std::size_t kVectors = kPanelVectors<Real> < 8 ? kPanelVectors<Real> : 8;
  for (std::size_t c = 0; c < kPanelWidth<Real>; c += kVectors * kLanes<Real>) {
    for (std::size_t r = 0; r < out.rows; ++r) {
      const Entries<Real> row = rows[r];
      Vector<Real> sums[kVectors] = {};
      for (std::size_t k = 0; k < row.size; ++k) {
        const Real* z = panel + row.slots[k] * kPanelWidth<Real> + c;
        const Vector<Real> x = splat(row.values[k]);
        KARUSH_UNROLL
        for (std::size_t v = 0; v < kVectors; ++v)
          sums[v] = Comparison<Real>::add(sums[v], x, at(z + v * kLanes<Real>));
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

template <class Real>
void sum_sizes(const Real* panel, std::size_t rows, const Real* weights, bool squared, Real* sums) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t c = 0; c < kPanelWidth<Real>; c += kVectors * kLanes<Real>) {
    Vector<Real> sum[kVectors] = {};
    for (std::size_t r = 0; r < rows; ++r) {
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        const Vector<Real> size =
            max(splat(static_cast<Real>(1e-15)),
                abs<Real>(at(panel + r * kPanelWidth<Real> + c + v * kLanes<Real>)));
        sum[v] += weights[r] * (squared ? size * size : size);
      }
    }
    KARUSH_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) at(sums + c + v * kLanes<Real>) = sum[v];
  }
}

template <class Stored, class Real>
void add_lines(const Lines<Stored, Real>& given, std::size_t size, double* __restrict sums,
               double* __restrict squares) {
  const Lines<Stored, Real> lines = given;
  const auto add = [&](double* __restrict out, auto function) {
    for (std::size_t t = 0; t < size; ++t) {
      Real sum = 0;
      KARUSH_UNROLL
      for (std::size_t k = 0; k < kLinesTogether; ++k)
        sum +=
            function(lines.factors[k] * static_cast<Real>(lines.values[k][t]) + lines.offsets[k]);
      out[t] += sum;
    }
  };
  add(sums, [](Real term) { return term; });
  if (squares != nullptr) add(squares, [](Real term) { return term * term; });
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

#if defined(__AVX2__) || defined(__aarch64__)
template <class Real>
struct ShortProduct : IntegerSums<Real> {
  using Sum = typename IntegerSums<Real>::Sum;

  KARUSH_INLINE static Sum add(Sum sum, Vector<Real> x, Vector<Real> z) {
#if defined(__aarch64__)
    // The products of the low and the high four pairs, added to their neighbours.
    const auto first = bit_cast<int16x8_t>(x);
    const auto second = bit_cast<int16x8_t>(z);
    return sum + bit_cast<Sum>(vpaddq_s32(vmull_s16(vget_low_s16(first), vget_low_s16(second)),
                                          vmull_high_s16(first, second)));
#elif defined(__AVX512VNNI__)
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

/// Each run's sum is finished apart, so that it cannot overflow.
template <class Real>
struct QuantisedProduct : ShortProduct<Real> {
  static constexpr std::size_t kRunWords = kQuantisedRun * sizeof(std::int16_t) / sizeof(Real);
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
