#pragma once

#include <cstddef>
#include <span>

#include "simd/routines.h"
#include "solvers/decomposition/dual_state.h"

namespace karush {

/// A rough cost of `newton_steps` before its first step.
double nanoseconds_to_factorise(std::size_t free_variables);

/// Moves the given free variables of the set towards their joint optimum, by an active-set method:
/// a Newton step, again without any variable that it drove to a bound, and so on. Two-variable
/// steps converge slowly where the kernel matrix is ill-conditioned or C is huge; these do not.
/// `residuals` are the free variables'. The objective never gets worse.
template <class Real>
void newton_steps(WorkingSet& set, std::span<const Index> free, std::span<const double> residuals,
                  simd::Block<Real> tile, double nanoseconds);

}  // namespace karush
