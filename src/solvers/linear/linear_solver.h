#pragma once

#include <cstdint>
#include <optional>

#include "karush/certificate.h"
#include "problem/linear_problem.h"

namespace karush {

struct LinearSolution {
  LinearPoint point;
  Certificate certificate;
};

/// Solves by Newton's method, after some coordinate ascent if the rows are wide and sparse.
/// Ends when the relative duality gap is within the tolerance. A negative `max_steps` is no limit.
LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            ThreadPool& pool, std::optional<LinearPoint> start = {});

}  // namespace karush
