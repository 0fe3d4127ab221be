#pragma once

// LIBSVM's probability models for regression and for one class.

#include <cstddef>
#include <span>
#include <vector>

#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/options.h"

namespace karush {

inline constexpr std::size_t kDensityMarks = 10;

/// The scale of a Laplace distribution of a regression's held-out errors, without those beyond
/// five standard deviations (Lin and Weng, 2004).
double estimate_error_scale(const Dataset& data, const SvmOptions& options, const Control& control);

/// The decision values at which a one-class probability steps up: five by quantiles on each side of
/// 0 (Que and Lin, 2022). Empty if a side has fewer than five rows.
std::vector<double> estimate_density_marks(std::vector<double> decision_values);

/// The probability that a row with this decision value is no outlier.
double one_class_probability(std::span<const double> marks, double decision_value);

}  // namespace karush
