#include "solvers/decomposition/tile_solver.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "simd/dispatch.h"
#include "simd/routines.h"
#include "solvers/decomposition/dual_state.h"

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The Cholesky factor of K + λI, from which variables can be removed.
class ShrinkingCholesky {
 public:
  /// λ is the least of a few multiples of the rounding in K that makes the matrix definite.
  ShrinkingCholesky(const MatrixXd& kernel, double epsilon) {
    const VectorXd diagonal = kernel.diagonal().cwiseAbs();
    double ridge = 4 * epsilon * std::sqrt(static_cast<double>(kernel.rows()));
    for (int attempt = 0; attempt < 3 && !succeeded_; ++attempt, ridge *= 32) {
      lower_ = kernel;
      lower_.diagonal().array() += ridge * diagonal.array().max(1e-3 * diagonal.mean());
      succeeded_ = Eigen::LLT<Eigen::Ref<MatrixXd>>(lower_).info() == Eigen::Success;
    }
  }

  [[nodiscard]] bool succeeded() const { return succeeded_; }

  [[nodiscard]] VectorXd solve(VectorXd right) const {
    lower_.triangularView<Eigen::Lower>().solveInPlace(right);
    lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(right);
    return right;
  }

  /// Makes row and column k those of the identity. Rotations fold the lost column into the rest.
  void remove(Eigen::Index k) {
    const Eigen::Index size = lower_.rows();
    lower_.row(k).head(k + 1).setZero();
    for (Eigen::Index j = k + 1; j < size; ++j) {
      if (lower_(j, k) == 0) continue;
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(lower_(j, j), lower_(j, k));
      lower_.bottomRows(size - j).applyOnTheRight(j, k, rotation);
    }
    lower_.col(k).tail(size - k).setZero();
    lower_(k, k) = 1;
  }

 private:
  MatrixXd lower_;
  bool succeeded_ = false;
};

/// The step that equalises the residuals within each group and keeps its sum. Column g of `members`
/// marks the variables of group g that are still free.
VectorXd newton_direction(const ShrinkingCholesky& factor, const MatrixXd& members,
                          const VectorXd& residuals) {
  const auto level = [&](VectorXd values) {
    values.array() *= members.rowwise().sum().array();
    for (const auto member : members.colwise()) {
      values -= member * (member.dot(values) / std::max(1.0, member.sum()));
    }
    return values;
  };
  const VectorXd unconstrained = factor.solve(level(residuals));
  MatrixXd responses(members.rows(), members.cols());
  for (Eigen::Index g = 0; g < members.cols(); ++g) responses.col(g) = factor.solve(members.col(g));
  const VectorXd biases =
      (members.transpose() * responses).ldlt().solve(members.transpose() * unconstrained);
  return level(unconstrained - responses * biases);
}

/// A rough cost of `newton_steps` before its first step.
double nanoseconds_to_factorise(std::size_t free_variables) {
  const auto size = static_cast<double>(free_variables);
  return 2000 + size * size * (10 + size / 30);
}

/// Moves the given free variables of the set towards their joint optimum, by an active-set method:
/// a Newton step, again without any variable that it drove to a bound, and so on. Two-variable
/// steps converge slowly where the kernel matrix is ill-conditioned or C is huge; these do not.
/// `residuals` are the free variables'. The objective never gets worse.
template <class Real>
void newton_steps(WorkingSet& set, std::span<const Index> free, std::span<const double> residuals,
                  simd::Block<Real> tile, double nanoseconds) {
  const auto size = static_cast<Eigen::Index>(free.size());
  MatrixXd kernel(size, size);
  MatrixXd members = MatrixXd::Zero(size, kMaxGroups);
  for (Eigen::Index j = 0; j < size; ++j) {
    const Real* line = tile.values + free[j] * tile.stride;
    for (Eigen::Index i = 0; i < size; ++i) kernel(i, j) = line[free[i]];
    members(j, set.variables[free[j]].group) = 1;
  }
  if (members.col(1).isZero()) members.conservativeResize(size, 1);
  ShrinkingCholesky factor(kernel, kEpsilon<Real>);
  if (!factor.succeeded()) return;

  VectorXd slopes = VectorXd::Map(residuals.data(), size);
  const double step_nanoseconds = 1000 + 1.5 * static_cast<double>(size * size);
  for (int steps = 0; steps * step_nanoseconds <= nanoseconds; ++steps) {
    const VectorXd direction = newton_direction(factor, members, slopes);
    const VectorXd response = kernel * direction;
    const double least_curvature =
        kEpsilon<Real> * direction.cwiseAbs2().dot(kernel.diagonal().cwiseAbs());
    double length = slopes.dot(direction) / std::max(direction.dot(response), least_curvature);
    if (!(length > 0 && std::isfinite(length))) return;

    const auto bound_ahead = [&](Eigen::Index i) {
      return direction[i] > 0 ? set.variables[free[i]].upper : set.variables[free[i]].lower;
    };
    Eigen::Index blocking = -1;
    for (Eigen::Index i = 0; i < size; ++i) {
      if (direction[i] == 0) continue;
      const double room = (bound_ahead(i) - set.beta[free[i]]) / direction[i];
      if (room < length) {
        length = room;
        blocking = i;
      }
    }
    for (Eigen::Index i = 0; i < size; ++i) set.move(free[i], length * direction[i]);
    if (blocking < 0) return;
    slopes -= length * response;
    members.row(blocking).setZero();
    factor.remove(blocking);
  }
}

template <class Real>
constexpr Real kAtBound = std::numeric_limits<Real>::infinity();

/// The most time for one tile, after which recomputed residuals are worth more than further steps.
/// Times here are estimates from the tile's size, so that the result does not depend on a clock.
constexpr double kMostNanoseconds = 3e8;
/// A two-variable step has a fixed cost, and scans a line of the tile.
constexpr double kStepNanoseconds = 80;
constexpr double kBytesPerNanosecond = 10;
/// A Newton phase cannot be interrupted, so it must stay short.
constexpr double kMostNewtonNanoseconds = 1e8;

}  // namespace

template <class Real>
std::int64_t TileSolver<Real>::solve(WorkingSet& set, std::size_t groups, double goal,
                                     std::int64_t max_steps) {
  const ResidualScale scale(set);
  load(set, groups, scale);
  const Real scaled_goal = scale.goal<Real>(goal);
  const auto batch = static_cast<std::int64_t>(tile_.width);
  const double batch_nanoseconds =
      static_cast<double>(batch) *
      (kStepNanoseconds + static_cast<double>(tile_.width * sizeof(Real)) / kBytesPerNanosecond);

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
  return steps;
}

template <class Real>
std::vector<double> TileSolver<Real>::outputs(std::span<const double> beta) const {
  std::vector<double> sums(beta.size());
  for (std::size_t j = 0; j < beta.size(); ++j) {
    if (beta[j] == 0) continue;
    VectorXd::Map(sums.data(), std::ssize(sums)) +=
        beta[j] * Eigen::VectorX<Real>::Map(line(j), std::ssize(sums)).template cast<double>();
  }
  return sums;
}

template <class Real>
void TileSolver<Real>::load(const WorkingSet& set, std::size_t groups, const ResidualScale& scale) {
  const std::size_t size = set.variables.size();
  const std::size_t stride = odd_stride<Real>(size);
  storage_.clear();
  storage_.reserve(std::bit_ceil(size * stride));  // So that a growing tile keeps its pages.
  storage_.resize(size * stride);
  tile_ = square_at(storage_.data(), size);
  const std::size_t width = tile_.width;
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
  const VariablePair pair{set.variables[up], set.variables[low], set.beta[up], set.beta[low]};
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
  std::vector<double> steps(tile_.rows);
  for (const Index j : free) {
    steps[j] = (set.beta[j] - before[j]) / unit_;
    set_barriers(set, j);
  }
  const std::vector<double> change = outputs(steps);
  for (std::size_t i = 0; i < tile_.rows; ++i) residuals_[i] -= static_cast<Real>(change[i]);
  return true;
}

template class TileSolver<float>;
template class TileSolver<double>;

}  // namespace karush
