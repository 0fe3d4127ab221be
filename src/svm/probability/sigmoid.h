#pragma once

#include <span>

#include "karush/model.h"

namespace karush {

/// A decision value, and the truth about its row.
struct Observation {
  double value;
  bool positive;
  double weight;
};

/// Newton's method with backtracking, as in Lin, Lin and Weng (2007). Platt's targets, just inside
/// 0 and 1, keep the slope finite when the classes are separated.
Sigmoid fit_sigmoid(std::span<const Observation> observations);

}  // namespace karush
