#include "solvers/decomposition/tile_solver.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "simd/dispatch.h"
#include "solvers/decomposition/newton.h"

namespace karush {
namespace {

template <class Real>
constexpr Real kAtBound = std::numeric_limits<Real>::infinity();

/// The most time for one tile, after which recomputed residuals are worth more than further steps.
/// Times here are estimates from the tile's size, so that the result does not depend on a clock.
constexpr double kMostNanoseconds = 3e8;
/// A Newton phase cannot be interrupted, so it must stay short.
constexpr double kMostNewtonNanoseconds = 1e8;

}  // namespace

template <class Real>
std::int64_t TileSolver<Real>::solve(WorkingSet& set, std::size_t groups, double goal,
                                     std::int64_t max_steps) {
  const ResidualScale scale(set);
  load(set, groups, scale);
  const std::vector<double> before = set.beta;
  set.output_changes.assign(residuals_.begin(), residuals_.begin() + std::ssize(set.beta));
  const Real scaled_goal = scale.goal<Real>(goal);
  const auto batch = static_cast<std::int64_t>(tile_.width);
  const double batch_nanoseconds =
      static_cast<double>(batch) * (80 + static_cast<double>(tile_.width * sizeof(Real)) / 10);

  // Newton steps get as much time as the two-variable steps have had, so trying them at most
  // doubles the cost.
  std::int64_t steps = 0;
  double newton_budget = 0;
  for (int batches = 0; batches * batch_nanoseconds < kMostNanoseconds && steps < max_steps;
       ++batches) {
    pool_.monitor().poll();
    if (pool_.monitor().stopped()) break;
    if (newton_budget > 0 && try_newton(set, std::min(newton_budget, kMostNewtonNanoseconds)))
      newton_budget = 0;
    const std::int64_t allowed = std::min(batch, max_steps - steps);
    const std::int64_t taken = take_steps(set, scaled_goal, allowed);
    steps += taken;
    if (taken < allowed) break;
    newton_budget += batch_nanoseconds;
  }
  for (std::size_t i = 0; i < tile_.rows; ++i) {
    set.output_changes[i] = (set.output_changes[i] - residuals_[i]) * unit_ -
                            set.variables[i].diagonal * (set.beta[i] - before[i]);
  }
  return steps;
}

template <class Real>
void TileSolver<Real>::load(const WorkingSet& set, std::size_t groups, const ResidualScale& scale) {
  const std::size_t size = set.variables.size();
  const std::size_t width = round_up(size, simd::kPanelWidth<Real>);
  // An odd number of cache lines apart, the lines do not compete for the same cache sets.
  const std::size_t stride = width + simd::kMaxLanes<Real>;
  storage_.clear();
  storage_.reserve(std::bit_ceil(size * stride));  // So that a growing tile keeps its pages.
  storage_.resize(size * stride);
  tile_ = {.values = storage_.data(), .rows = size, .width = width, .stride = stride};
  set.gram->fill(set.rows(), tile_, pool_);

  groups_ = groups;
  exact_steps_left_ = static_cast<std::int64_t>(exact_steps(size));
  rise_barriers_.assign(groups * width, kAtBound<Real>);
  fall_barriers_.assign(groups * width, kAtBound<Real>);
  for (std::size_t i = 0; i < size; ++i) set_barriers(set, i);
  unit_ = scale.unit;

  half_diagonal_.assign(width, Real{0});
  residuals_.assign(width, Real{0});
  if (pool_.monitor().stopped()) return;  // The tile may be unfinished.
  for (std::size_t i = 0; i < size; ++i) {
    residuals_[i] = scale.residual<Real>(set, i);
    tile_.values[i * stride + i] += static_cast<Real>(set.variables[i].diagonal);
    half_diagonal_[i] = line(i)[i] / 2;
  }
}

template <class Real>
void TileSolver<Real>::set_barriers(const WorkingSet& set, std::size_t i) {
  const Variable& variable = set.variables[i];
  const std::size_t position = variable.group * tile_.width + i;
  rise_barriers_[position] = set.beta[i] < variable.upper ? 0 : kAtBound<Real>;
  fall_barriers_[position] = set.beta[i] > variable.lower ? 0 : kAtBound<Real>;
}

template <class Real>
simd::SmoArrays<Real> TileSolver<Real>::arrays(std::size_t group) {
  return {.residuals = residuals_.data(),
          .rise_barrier = &rise_barriers_[group * tile_.width],
          .fall_barrier = &fall_barriers_[group * tile_.width],
          .half_diagonal = half_diagonal_.data(),
          .size = tile_.width};
}

template <class Real>
std::int64_t TileSolver<Real>::take_steps(WorkingSet& set, Real goal, std::int64_t count) {
  const simd::Routines<Real>& routines = simd::routines<Real>();
  std::int64_t steps = 0;
  std::size_t group = 0;
  simd::Choice<Real> up = routines.step_and_select_up(arrays(group), 0, line(0), line(0));
  // The groups take turns, until all have met the goal in a row.
  for (std::size_t converged_groups = 0; converged_groups < groups_ && steps < count;) {
    const simd::Choice<Real> low = routines.select_low(arrays(group), up, line(up.index));
    Real step = 0;
    if (low.score > goal) {
      step = step_pair(set, up.index, low.index);
      converged_groups = 0;
      ++steps;
    } else {
      ++converged_groups;
    }
    group = group + 1 == groups_ ? 0 : group + 1;
    up = routines.step_and_select_up(arrays(group), step, line(up.index), line(low.index));
  }
  return steps;
}

/// Moves the pair along β[up] + β[low] = constant. Returns the step over `unit_`.
template <class Real>
Real TileSolver<Real>::step_pair(WorkingSet& set, std::size_t up, std::size_t low) {
  const Pair pair{set.variables[up], set.variables[low], set.beta[up], set.beta[low]};
  const double step =
      pair.step((residuals_[up] - residuals_[low]) * unit_,
                curvature_of(half_diagonal_[up], half_diagonal_[low], line(up)[low]),
                exact_steps_left_-- <= 0);
  set.move(up, step);
  set.move(low, -step);
  set_barriers(set, up);
  set_barriers(set, low);
  return scaled_step<Real>(step, unit_);
}

template <class Real>
bool TileSolver<Real>::try_newton(WorkingSet& set, double nanoseconds) {
  std::vector<Index> free;
  std::vector<double> residuals;
  for (Index i = 0; i < tile_.rows; ++i) {
    if (!set.is_free(i)) continue;
    free.push_back(i);
    residuals.push_back(residuals_[i] * unit_);
  }
  if (free.size() < 3 || nanoseconds_to_factorise(free.size()) > nanoseconds) return false;

  const std::vector<double> before = set.beta;
  newton_steps(set, free, residuals, tile_, nanoseconds);
  std::vector<double> change(tile_.rows, 0.0);
  for (const Index j : free) {
    const double step = (set.beta[j] - before[j]) / unit_;
    for (std::size_t i = 0; i < tile_.rows; ++i) change[i] += step * line(j)[i];
    set_barriers(set, j);
  }
  for (std::size_t i = 0; i < tile_.rows; ++i) residuals_[i] -= static_cast<Real>(change[i]);
  return true;
}

template class TileSolver<float>;
template class TileSolver<double>;

}  // namespace karush
