#pragma once

#include "base/thread_pool.h"
#include "problem/qp_problem.h"

namespace karush {

/// True if the symmetric P is positive semi-definite, which takes at most one factorisation. False
/// if it misses by no more than the rounding in a user's data, or if the call was stopped. Throws
/// `InputError` otherwise. It judges P scaled to a unit diagonal, so the variables' units do not
/// matter.
bool check_convexity(const Sparse& P, ThreadPool& pool);

}  // namespace karush
