#pragma once

#include <cstdint>
#include <optional>

#include "certify/linear_problem.h"
#include "karush/certificate.h"

namespace karush {

struct LinearSolution {
  LinearPoint point;
  Certificate certificate;
};

/// The augmented Lagrangian method, with semismooth Newton steps (Yan and Li, 2020). Around the
/// current pulls the loss is smoothed over a band, and only the rows in that band enter a step's
/// linear system. The pulls then move, and the band narrows. Unlike coordinate descent, it hardly
/// slows down as C grows, and an unpenalised bias costs it nothing.
///
/// Ends when the relative duality gap is within the tolerance. A negative `max_steps` is no limit.
LinearSolution solve_linear(const LinearProblem& problem, double tolerance, std::int64_t max_steps,
                            Team& team, const std::optional<LinearPoint>& start = {});

}  // namespace karush
