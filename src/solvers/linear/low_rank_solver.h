#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <span>

#include "base/thread_pool.h"
#include "karush/matrix.h"
#include "problem/dual.h"

namespace karush {

/// The widest rows that `solve_low_rank` should be given. It holds a square matrix of that order.
inline constexpr std::size_t kMaxLowRank = 2000;

/// Solves a dual with finite bounds whose kernel matrix is XXᵀ, where a variable's `row` is a row
/// of X. Near the optimum, and at the end, it offers `accept` a β whose variables are exactly on
/// their bounds where they seem to belong there, and w ≈ Xᵀβ. It ends when `accept` returns true,
/// on a stop, after `max_steps`, or when float64 allows no more. Returns the number of steps.
std::int64_t solve_low_rank(
    const Dual& dual, const MatrixView& rows, std::int64_t max_steps, ThreadPool& pool,
    const std::function<bool(std::vector<double> beta, const Eigen::VectorXd& w)>& accept);

/// The number of two-variable steps that take about as long, for rows with this many `entries`.
std::int64_t steps_worth_low_rank_solve(std::size_t variables, std::size_t columns, double entries);

}  // namespace karush
