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

/// The limit that a negative `max_steps` stands for.
inline constexpr std::int64_t kMostLinearSteps = 100'000;

/// Solves by Newton's method, after some coordinate ascent if the rows are wide. Ends when the
/// relative duality gap is within the tolerance. The start's bias and the solution's are those of
/// the original rows, even if the problem's data is centred.
LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            ThreadPool& pool, std::optional<LinearPoint> start = {});

}  // namespace karush
