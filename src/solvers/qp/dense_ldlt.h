#pragma once

#include <Eigen/Core>

#include "base/thread_pool.h"
#include "problem/qp_problem.h"

namespace karush {

/// Overwrites a symmetric matrix's lower triangle with L below the diagonal and D on it, without
/// pivoting. Leaves it unfinished if the call is stopped.
void factorise_ldlt(Eigen::MatrixXd& matrix, ThreadPool& pool);

void solve_ldlt(const Eigen::MatrixXd& factor, Eigen::Ref<Eigen::VectorXd> values);

}  // namespace karush
