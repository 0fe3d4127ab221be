#pragma once

// Kernel values from products.

#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// (2^f − 1) / f on [−½, ½], by Chebyshev interpolation, to about the precision of the type.
KARUSH_INLINE Vector<float> exp2_slope(Vector<float> f) {
  Vector<float> p = f * 1.3381302537e-3F + 9.6663685154e-3F;
  p = p * f + 5.5503810138e-2F;
  p = p * f + 2.4022349038e-1F;
  return p * f + 6.9314718056e-1F;
}

KARUSH_INLINE Vector<double> exp2_slope(Vector<double> f) {
  // Even and odd powers apart, which halves the chain of dependent steps.
  const Vector<double> g = f * f;
  Vector<double> even = g * 4.4549605981865186e-10 + 1.0178062445845774e-07;
  Vector<double> odd = g * 7.072585949269223e-09 + 1.321544258792169e-06;
  even = even * g + 1.525273382983612e-05;
  odd = odd * g + 1.540353044173605e-04;
  even = even * g + 1.3333558146416936e-03;
  odd = odd * g + 9.618129107606888e-03;
  even = even * g + 5.55041086648216e-02;
  odd = odd * g + 2.4022650695910097e-01;
  return odd * f + (even * g + 6.931471805599453e-01);
}

/// 2^x = power · (1 + excess), where power = 2^round(x).
template <class Real>
struct Exp2 {
  Vector<Real> power;
  Vector<Real> excess;
};

/// Takes x as at most 0, and at least the format's lowest exponent.
template <class Real>
KARUSH_INLINE Exp2<Real> exp2_parts(Vector<Real> x) {
  using F = Format<Real>;
  // Adding this rounds x to an integer, and leaves the biased exponent in the lowest bits.
  constexpr Real kRounder = Real{1.5} / F::kEpsilon + (F::kBitsOfOne >> F::kMantissaBits);
  x = min(max(x, splat(F::kLowestExponent)), Vector<Real>{});
  const Vector<Real> rounded = x + kRounder;
  const Vector<Real> fraction = x - (rounded - kRounder);
  return {.power = bit_cast<Vector<Real>>(bit_cast<Bits<Real>>(rounded) << F::kMantissaBits),
          .excess = fraction * exp2_slope(fraction)};
}

/// Replaces each vector v of the block with `function(v, row, column)`.
template <class Real, class Function>
KARUSH_INLINE void transform(Block<Real> block, Function function) {
  constexpr std::size_t kVectors = 4;
  for (std::size_t r = 0; r < block.rows; ++r) {
    Real* row = block.values + r * block.stride;
    for (std::size_t c = 0; c < block.width; c += kVectors * kLanes<Real>) {
      Vector<Real> results[kVectors];
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) {
        results[v] = function(at(row + c + v * kLanes<Real>), r, c + v * kLanes<Real>);
      }
      KARUSH_UNROLL
      for (std::size_t v = 0; v < kVectors; ++v) at(row + c + v * kLanes<Real>) = results[v];
    }
  }
}

/// 2^x, down to the lowest exponent. An x above 0 is a rounding error, and counts as 0 or −x.
template <class Real>
KARUSH_INLINE Vector<Real> exp2(Vector<Real> x) {
  const auto e = exp2_parts<Real>(x);
  return e.power + e.power * e.excess;
}

#ifdef __AVX512DQ__
// One instruction takes x modulo a power of two, and another multiplies by 2^⌊x⌋.
inline constexpr int kRoundDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
/// −min(|x|, |y|) clamps both ends at once, as x is above 0 by rounding at most.
inline constexpr int kMinusLeastSize = 0b1110;

template <>
KARUSH_INLINE Vector<float> exp2<float>(Vector<float> x) {
  x = _mm512_range_ps(x, splat(Format<float>::kLowestExponent), kMinusLeastSize);
  const Vector<float> f = _mm512_reduce_ps(x, kRoundDown);
  Vector<float> p = f * 1.8404135291e-03F + 9.0826107630e-03F;
  p = p * f + 5.5744314840e-02F;
  p = p * f + 2.4018307945e-01F;
  p = p * f + 6.9314936237e-01F;
  return _mm512_maskz_scalef_ps(-1, p * f + 1.0F, x);
}

/// The sixteenths of x come from a table in two registers, which halves the polynomial.
template <>
KARUSH_INLINE Vector<double> exp2<double>(Vector<double> x) {
  constexpr Vector<double> kLow{1.0,
                                1.0442737824274138,
                                1.0905077326652577,
                                1.1387886347566916,
                                1.189207115002721,
                                1.241857812073484,
                                1.2968395546510096,
                                1.3542555469368927};
  constexpr Vector<double> kHigh{1.4142135623730951, 1.4768261459394993, 1.5422108254079407,
                                 1.6104903319492543, 1.681792830507429,  1.7562521603732995,
                                 1.8340080864093424, 1.9152065613971474};
  x = _mm512_range_pd(x, splat(Format<double>::kLowestExponent), kMinusLeastSize);
  const auto sixteenths = _mm512_maskz_add_round_pd(-1, x, splat(0x1.8p48), kRoundDown);
  const Vector<double> f = _mm512_reduce_pd(x, 4 << 4 | kRoundDown);
  Vector<double> p = f * 0.00015716732941905643 + 0.0013331102634000485;
  p = p * f + 0.00961813833116145;
  p = p * f + 0.05550410849653271;
  p = p * f + 0.24022650696041611;
  p = p * f + 0.6931471805599424;
  const Vector<double> table = _mm512_permutex2var_pd(kLow, bit_cast<__m512i>(sixteenths), kHigh);
  return _mm512_maskz_scalef_pd(-1, table * (p * f + 1.0), x);
}
#endif

/// The functions that kernels' formulas are written with.
template <class Real>
struct VectorMath {
  using Number = Vector<Real>;

  /// Requires x ≤ 0.
  KARUSH_INLINE static Number exp2(Number x) { return KARUSH_NAMESPACE::exp2<Real>(x); }

  KARUSH_INLINE static Number power(Number base, int degree) {
    Number result = degree % 2 == 1 ? base : splat(Real{1});
    for (int rest = degree / 2; rest > 0; rest /= 2) {
      base *= base;
      if (rest % 2 == 1) result *= base;
    }
    return result;
  }

  /// tanh |x| = −m / (2 + m), where m = e^(−2|x|) − 1 keeps its digits near 0.
  KARUSH_INLINE static Number tanh(Number x) {
    const auto e = exp2_parts<Real>(2 * std::numbers::log2e_v<Real> * min(x, -x));
    const Number m = e.power * e.excess + (e.power - 1);
    const Number negative = m / (m + 2);
    return x < 0 ? negative : -negative;
  }

  /// An x below 0 is a rounding error, and counts as 0.
  KARUSH_INLINE static Number sqrt(Number x) {
    x = max(x, Number{});
    for (std::size_t lane = 0; lane < kLanes<Real>; ++lane) x[lane] = __builtin_sqrt(x[lane]);
    return x;
  }
};

template <class Real>
[[gnu::flatten]] void apply_kernel(Block<Real> block, KernelParameters<Real> kernel,
                                   const Real* row_terms, const Real* column_terms) {
  visit_kernel(kernel.type, [=]<class Definition>(Definition /*definition*/) {
    transform(block, [=](Vector<Real> product, std::size_t r, std::size_t c) {
      const Vector<Real> norms = Definition::kTraits.argument == KernelArgument::product
                                     ? Vector<Real>{}
                                     : row_terms[r] + at(column_terms + c);
      return value_from<Definition, VectorMath<Real>>(product, norms, kernel);
    });
  });
}

}  // namespace karush::simd::KARUSH_NAMESPACE
