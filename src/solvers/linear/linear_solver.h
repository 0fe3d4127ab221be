#pragma once

#include <cstdint>
#include <optional>

#include "karush/certificate.h"
#include "solvers/linear/row_sums.h"

namespace karush {

struct LinearSolution {
  LinearPoint point;
  Certificate certificate;
};

/// The limit that a negative `max_steps` stands for.
inline constexpr std::int64_t kMostLinearSteps = 100'000;

/// Solves by Newton's method, after at most `ascent_passes` of coordinate ascent. Ends when the
/// relative duality gap is within the tolerance. The start's bias and the solution's are those of
/// the original rows, even if the problem's data is centred.
LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            int ascent_passes, ThreadPool& pool,
                            std::optional<LinearPoint> start = {});

/// Where a solve begins: w = 0, and a bias in the middle of the targets. It has no β.
LinearPoint origin_of(const LinearSummary& problem);

/// Newton's method alone, for the L2 penalty. The start's bias is that of the centred rows.
LinearSolution solve_by_newton(RowSums& rows, const LinearPoint& start, double tolerance,
                               std::int64_t max_steps, Monitor& monitor);

}  // namespace karush
