#pragma once

#include "problem/qp_problem.h"

namespace karush {

/// True if the symmetric P is positive semi-definite, and false if it misses by no more than the
/// rounding in a user's data. Throws `InputError` for an eigenvalue below about −1e-5‖P‖.
bool check_convexity(const Sparse& P);

}  // namespace karush
