#pragma once

#include <Eigen/Core>

#include "solvers/linear/row_sums.h"

namespace karush {

/// Solves (I + Σ curvature · x̃x̃ᵀ) step = right, where x̃ is a row with a last entry for the bias,
/// and that entry has no part in I. Tall data gets a Cholesky factorisation of the matrix, and wide
/// data conjugate gradients, to a relative error of `accuracy`. It may narrow the rows.
Eigen::VectorXd solve_newton_system(const LinearSummary& problem, CurvedRows& curved,
                                    const Eigen::VectorXd& right, double accuracy,
                                    const Monitor& monitor);

}  // namespace karush
