#pragma once

#include <span>

namespace karush {

// In both, `weights` is empty or has one weight for each row.

double accuracy(std::span<const double> truth, std::span<const double> predictions,
                std::span<const double> weights = {});

/// The share of the variance explained. For a constant truth: 1 if it is met exactly, else 0.
double r_squared(std::span<const double> truth, std::span<const double> predictions,
                 std::span<const double> weights = {});
/// The same, from the squared errors and the truth's squared deviations.
double r_squared(double error, double variance);

}  // namespace karush
