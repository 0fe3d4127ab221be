#pragma once

#include <Eigen/Core>
#include <span>

#include "problem/linear_problem.h"

namespace karush {

/// The rows at which the smoothed loss curves, and how much.
struct CurvedRows {
  std::vector<Index> rows;
  std::vector<double> curvatures;
};

/// Solves (I + Σ curvature · x̃x̃ᵀ) step = right, where x̃ is a row with a last entry for the bias,
/// and that entry has no part in I. Tall data gets a Cholesky factorisation of the matrix, and wide
/// data conjugate gradients, to a relative error of `accuracy`.
Eigen::VectorXd solve_newton_system(const LinearProblem& problem, const CurvedRows& curved,
                                    const Eigen::VectorXd& right, double accuracy,
                                    ThreadPool& pool);

}  // namespace karush
