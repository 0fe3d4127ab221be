#pragma once

// Vectors as wide as the instruction set that this file is compiled for. Everything in the `_impl`
// headers and here lives in a namespace of that instruction set's own.

#include <cstddef>
#include <cstdint>

#include "simd/routines.h"

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define KARUSH_INLINE [[gnu::always_inline]] inline
#define KARUSH_UNROLL _Pragma("GCC unroll 16")

namespace karush::simd::KARUSH_NAMESPACE {

#if defined(__AVX512F__)
inline constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr std::size_t kVectorBytes = 32;
#else
inline constexpr std::size_t kVectorBytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t kRegisters = 32;
#else
inline constexpr std::size_t kRegisters = 16;
#endif

template <class Real>
struct Format;

template <>
struct Format<float> {
  using Vector [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = float;
  using Word = std::uint32_t;
  using Bits [[gnu::vector_size(kVectorBytes)]] = Word;
  static constexpr int kMantissaBits = 23;
  static constexpr std::uint32_t kBitsOfOne = 0x3F800000;
  static constexpr float kEpsilon = 0x1p-23F;
  /// Far enough above the smallest normal number that products with it stay normal, and fast.
  static constexpr float kLowestExponent = -64;
  static constexpr float kTiny = 0x1p-100F;
};

template <>
struct Format<double> {
  using Vector [[gnu::vector_size(kVectorBytes), gnu::may_alias]] = double;
  using Word = std::uint64_t;
  using Bits [[gnu::vector_size(kVectorBytes)]] = Word;
  static constexpr int kMantissaBits = 52;
  static constexpr std::uint64_t kBitsOfOne = 0x3FF0000000000000;
  static constexpr double kEpsilon = 0x1p-52;
  static constexpr double kLowestExponent = -900;
  static constexpr double kTiny = 0x1p-900;
};

template <class Real>
using Vector = typename Format<Real>::Vector;
template <class Real>
using Bits = typename Format<Real>::Bits;

template <class Real>
inline constexpr std::size_t kLanes = kVectorBytes / sizeof(Real);
template <class Real>
inline constexpr std::size_t kPanelVectors = kPanelWidth<Real> / kLanes<Real>;

/// The aligned vector that starts at `address`.
template <class Real>
KARUSH_INLINE Vector<Real>& at(Real* address) {
  return *reinterpret_cast<Vector<Real>*>(address);
}

template <class Real>
KARUSH_INLINE const Vector<Real>& at(const Real* address) {
  return *reinterpret_cast<const Vector<Real>*>(address);
}

template <class To, class From>
KARUSH_INLINE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

/// Copies the bits, whatever they mean, to every lane.
template <class Real>
KARUSH_INLINE Vector<Real> splat(Real value) {
  return bit_cast<Vector<Real>>(bit_cast<typename Format<Real>::Word>(value) | Bits<Real>{});
}

template <class Real>
KARUSH_INLINE Vector<Real> abs(Vector<Real> x) {
  return bit_cast<Vector<Real>>(bit_cast<Bits<Real>>(x) & ~bit_cast<Bits<Real>>(splat(Real{-0.0})));
}

/// Each gives `b` where `a` is NaN.
template <class V>
KARUSH_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
KARUSH_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

// Compilers often make a comparison and a blend of those, with three times the latency.
#if defined(__AVX512F__)
KARUSH_INLINE Vector<float> max(Vector<float> a, Vector<float> b) {
  return _mm512_maskz_max_ps(-1, a, b);
}
KARUSH_INLINE Vector<float> min(Vector<float> a, Vector<float> b) {
  return _mm512_maskz_min_ps(-1, a, b);
}
KARUSH_INLINE Vector<double> max(Vector<double> a, Vector<double> b) {
  return _mm512_maskz_max_pd(-1, a, b);
}
KARUSH_INLINE Vector<double> min(Vector<double> a, Vector<double> b) {
  return _mm512_maskz_min_pd(-1, a, b);
}
#elif defined(__AVX2__)
KARUSH_INLINE Vector<float> max(Vector<float> a, Vector<float> b) { return _mm256_max_ps(a, b); }
KARUSH_INLINE Vector<float> min(Vector<float> a, Vector<float> b) { return _mm256_min_ps(a, b); }
KARUSH_INLINE Vector<double> max(Vector<double> a, Vector<double> b) { return _mm256_max_pd(a, b); }
KARUSH_INLINE Vector<double> min(Vector<double> a, Vector<double> b) { return _mm256_min_pd(a, b); }
#endif

}  // namespace karush::simd::KARUSH_NAMESPACE
