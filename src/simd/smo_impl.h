#pragma once

// The two scans of a step of sequential minimal optimisation, with the second-order choice of
// partner of Fan, Chen and Lin (2005).

#include <utility>

#include "simd/vector.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// Swaps the lanes that are `kDistance` apart.
template <std::size_t kDistance, class V, std::size_t... kLane>
KARUSH_INLINE V swap_lanes(V v, std::index_sequence<kLane...> /*lanes*/) {
  return V{v[kLane ^ kDistance]...};
}

/// The largest lane's value, in every lane.
template <class Real, std::size_t kDistance = kLanes<Real> / 2>
KARUSH_INLINE Vector<Real> largest_lane(Vector<Real> v) {
  v = max(v, swap_lanes<kDistance>(v, std::make_index_sequence<kLanes<Real>>{}));
  if constexpr (kDistance > 1) v = largest_lane<Real, kDistance / 2>(v);
  return v;
}

/// The variable with the highest score, or the first if all scores are −∞, as the padding's are.
/// `visit(i)` gives the scores of the vector that starts at i, once, and `revisit(i)` again.
template <class Real, class Visit, class Revisit>
KARUSH_INLINE Choice<Real> find_best(std::size_t size, Visit visit, Revisit revisit) {
  // Each lane remembers only the run of four vectors that had its best, which is cheaper.
  constexpr std::size_t kStep = kLanes<Real>;
  Vector<Real> best = splat(static_cast<Real>(-__builtin_inf()));
  Vector<Real> run = {};
  for (std::size_t lane = 0; lane < kStep; ++lane) run[lane] = static_cast<Real>(lane);
  Vector<Real> best_run = run;
  for (std::size_t i = 0; i < size; i += 4 * kStep, run += 4 * kStep) {
    const Vector<Real> top =
        max(max(visit(i), visit(i + kStep)), max(visit(i + 2 * kStep), visit(i + 3 * kStep)));
    best_run = top > best ? run : best_run;
    best = max(top, best);
  }
  const Vector<Real> score = largest_lane<Real>(best);
  if (score[0] == -__builtin_inf()) return {.index = 0, .score = score[0]};
  const auto first = static_cast<std::size_t>(
      static_cast<int>(largest_lane<Real>(best == score ? best_run : Vector<Real>{})[0]));
  const std::size_t lane = first % kStep;
  Vector<Real> offset = {};
  KARUSH_UNROLL
  for (std::size_t v = 1; v < 4; ++v) {
    offset = revisit(first - lane + v * kStep) == score ? splat<Real>(v * kStep) : offset;
  }
  return {.index = first + static_cast<int>(offset[lane]), .score = score[0]};
}

/// 1/√x to within 9%, which is enough to rank by and far cheaper than the real thing.
template <class Real>
KARUSH_INLINE Vector<Real> rough_inverse_root(Vector<Real> x) {
  return bit_cast<Vector<Real>>(Format<Real>::kBitsOfOne / 2 * 3 - (bit_cast<Bits<Real>>(x) >> 1));
}

template <class Real>
Choice<Real> step_and_select_up(SmoArrays<Real> arrays, Real step, const Real* rising,
                                const Real* falling) {
  const auto score = [&](std::size_t i) {
    return at(arrays.residuals + i) - at(arrays.rise_barrier + i);
  };
  const auto move = [&](std::size_t i) {
    at(arrays.residuals + i) -= step * (at(rising + i) - at(falling + i));
    return score(i);
  };
  return find_best<Real>(arrays.size, move, score);
}

template <class Real>
Choice<Real> select_low(SmoArrays<Real> arrays, Choice<Real> up, const Real* row) {
  const Real own = arrays.half_diagonal[up.index];
  const Vector<Real> least_curvature =
      splat(max(own, -own) * Format<Real>::kEpsilon + Format<Real>::kTiny);
  Vector<Real> steepest = splat(static_cast<Real>(-__builtin_inf()));
  // A step gains slope² / curvature, whose root keeps the slope's sign.
  const auto gain = [&](std::size_t i) {
    const Vector<Real> slope = up.score - (at(arrays.residuals + i) + at(arrays.fall_barrier + i));
    steepest = max(slope, steepest);
    const Vector<Real> curvature = own + at(arrays.half_diagonal + i) - at(row + i);
    return slope * rough_inverse_root<Real>(max(curvature, least_curvature));
  };
  const std::size_t partner = find_best<Real>(arrays.size, gain, gain).index;
  return {.index = partner, .score = largest_lane<Real>(steepest)[0]};
}

}  // namespace karush::simd::KARUSH_NAMESPACE
