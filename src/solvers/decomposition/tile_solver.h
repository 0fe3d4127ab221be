#pragma once

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "simd/routines.h"
#include "solvers/decomposition/pair_step.h"

namespace karush {

/// Solves working sets by sequential minimal optimisation on their square of the Gram matrix.
template <class Real>
class TileSolver {
 public:
  explicit TileSolver(ThreadPool& pool) : pool_(pool) {}

  /// Changes `set.beta` until its violation is at most `goal`, `max_steps` are taken, or the call
  /// is stopped, and fills in `set.output_changes`. Returns the number of two-variable steps.
  std::int64_t solve(WorkingSet& set, std::size_t groups, double goal, std::int64_t max_steps);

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
