#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "karush/scores.h"

namespace karush {

/// A row's decision value, class score or probability, and whether it is of the class in question.
struct Observation {
  double value;
  bool positive;
  double weight;
};

/// One point for each distinct value, falling.
std::vector<OperatingPoint> operating_points(std::vector<Observation> observations);

/// The chance that a positive row has a higher value than a negative one, with ties counting half.
/// NaN unless there are both.
double area_under_roc(std::vector<Observation> observations);

/// The bins are [0, 1/bins], (1/bins, 2/bins], …, and the empty ones are left out.
std::vector<CalibrationBin> calibration_curve(std::span<const Observation> probabilities,
                                              std::size_t bins);

}  // namespace karush
