#pragma once

#include <span>

#include "karush/certificate.h"
#include "problem/dual.h"

namespace karush {

/// A distance below this share of a variable's range is rounding.
inline constexpr double kBoundRounding = 1e-9;

/// Each equality's multiplier b: the mean residual of the variables that are strictly inside
/// their bounds, or the middle of the feasible interval if there are none.
PerGroup best_biases(const Dual& dual, const DualPoint& point);

/// The same, if every equality has variables strictly inside their bounds. Reads only their
/// outputs.
std::optional<PerGroup> free_biases(const Dual& dual, const DualPoint& point);

/// A certificate with no figures.
Certificate unchecked(Status status);

/// Checks the five Kuhn-Tucker conditions of the dual. The status is `optimal` if the point is
/// feasible and its violation is surely within the tolerance, and `otherwise` if not.
Certificate certify(const Dual& dual, const DualPoint& point, const PerGroup& biases,
                    double tolerance, Status otherwise);

Status worse_of(Status first, Status second);

/// For a dual that is not concave. Its five conditions show only a stationary point, and neither
/// objective bounds the optimum.
void withdraw_optimality(Certificate& certificate);

/// The worst status and residuals of the parts, and the sums of their objectives.
Certificate combine(std::span<const Certificate> parts);

}  // namespace karush
