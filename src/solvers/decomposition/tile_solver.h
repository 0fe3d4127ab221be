#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "simd/routines.h"
#include "solvers/decomposition/dual_state.h"

namespace karush {

// The arithmetic of a two-variable step, which the processor and the GPU share.

/// Centres a working set's residuals within each group, and divides them by the set's violation, so
/// that float32 keeps their differences.
struct ResidualScale {
  PerGroup middles{};
  double unit = 1e-300;

  explicit ResidualScale(const WorkingSet& set) {
    PerGroup highest{-kInfinity, -kInfinity};
    PerGroup lowest{kInfinity, kInfinity};
    for (std::size_t i = 0; i < set.variables.size(); ++i) {
      const auto& [row, g, target, lower, upper] = set.variables[i];
      if (set.beta[i] < upper) highest[g] = std::max(highest[g], set.residuals[i]);
      if (set.beta[i] > lower) lowest[g] = std::min(lowest[g], set.residuals[i]);
    }
    for (std::size_t g = 0; g < kMaxGroups; ++g) {
      middles[g] = highest[g] / 2 + lowest[g] / 2;
      unit = std::max(unit, highest[g] - lowest[g]);
    }
  }

  template <class Real>
  [[nodiscard]] Real residual(const WorkingSet& set, std::size_t i) const {
    const double middle = middles[set.variables[i].group];
    const double scaled = std::isfinite(middle) ? (set.residuals[i] - middle) / unit : 0;
    return static_cast<Real>(std::clamp(scaled, -1e15, 1e15));
  }

  /// Below about 1000ε, a tile's residuals are mostly rounding. The next round reloads them.
  template <class Real>
  [[nodiscard]] Real goal(double violation) const {
    return static_cast<Real>(std::max(violation / unit, 1000.0 * kEpsilon<Real>));
  }
};

template <class Real>
constexpr Real scaled_step(double step, double unit) {
  return static_cast<Real>(std::min<double>(step / unit, std::numeric_limits<Real>::max()));
}

/// Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, from half of each diagonal entry, or its rounding error if that is more.
template <class Real>
constexpr double curvature_of(Real half_first, Real half_second, Real between) {
  const double both = 2.0 * half_first + 2.0 * half_second;
  const double rounding = kEpsilon<Real> * std::abs(both) + std::numeric_limits<double>::min();
  return std::max(both - 2.0 * between, rounding);
}

/// A tile that takes more steps than this is ill-conditioned in its free variables. Going past each
/// pair's optimum then saves about a fifth of the steps.
constexpr std::size_t exact_steps(std::size_t variables) {
  return std::max<std::size_t>(variables / 2, 128);
}

/// Two variables, of which one rises by as much as the other falls.
struct VariablePair {
  const Variable& rising;
  const Variable& falling;
  double rising_beta;
  double falling_beta;

  [[nodiscard]] constexpr double step(double slope, double curvature, bool may_over_relax) const {
    constexpr double kOverRelaxation = 1.35;
    const bool over_relaxed =
        may_over_relax && rising.is_free(rising_beta) && falling.is_free(falling_beta);
    const double length = (over_relaxed ? kOverRelaxation : 1) * std::max(0.0, slope) / curvature;
    return std::min(length, std::min(rising.upper - rising_beta, falling_beta - falling.lower));
  }
};

/// Solves working sets by sequential minimal optimisation on their square of the Gram matrix.
template <class Real>
class TileSolver {
 public:
  explicit TileSolver(ThreadPool& pool) : pool_(pool) {}

  /// Changes `set.beta` until its violation is at most `goal`, `max_steps` are taken, or the call
  /// is stopped. Returns the number of two-variable steps.
  std::int64_t solve(WorkingSet& set, std::size_t groups, double goal, std::int64_t max_steps);

  /// Σ βⱼ K(rowⱼ, rowᵢ) for each variable i, on the last tile. That is unfinished after a stop.
  [[nodiscard]] std::vector<double> outputs(std::span<const double> beta) const;

 private:
  void load(const WorkingSet& set, std::size_t groups, const ResidualScale& scale);
  void set_barriers(const WorkingSet& set, std::size_t i);
  [[nodiscard]] simd::SmoArrays<Real> arrays(std::size_t group);
  [[nodiscard]] const Real* line(std::size_t i) const { return tile_.values + i * tile_.stride; }
  /// Returns fewer than `count` only if the goal is met.
  std::int64_t take_steps(WorkingSet& set, Real goal, std::int64_t count);
  Real step_pair(WorkingSet& set, std::size_t up, std::size_t low);
  /// Returns false, having done nothing, if Newton steps would cost more than `nanoseconds`.
  bool try_newton(WorkingSet& set, double nanoseconds);

  ThreadPool& pool_;
  std::size_t groups_ = 1;
  /// After these, steps are over-relaxed.
  std::int64_t exact_steps_left_ = 0;
  Buffer<Real> storage_;
  simd::Block<Real> tile_{};
  Buffer<Real> half_diagonal_;
  /// Centred and divided by `unit_`, by `ResidualScale`.
  Buffer<Real> residuals_;
  double unit_ = 1;
  /// For each group, `tile_.width` values: 0 if the variable is in it and can move that way, or ∞.
  Buffer<Real> rise_barriers_;
  Buffer<Real> fall_barriers_;
};

}  // namespace karush
