#pragma once

#include <span>

#include "karush/model.h"
#include "svm/scores/curves.h"

namespace karush {

/// The logistic regression of the classes on the decision values, by Newton's method with
/// backtracking, as in Lin, Lin and Weng (2007). Platt's targets, just inside 0 and 1, keep the
/// slope finite when the classes are separated. The units of the weights and of the values do not
/// matter. Requires rows of both classes, with positive weights.
Sigmoid fit_sigmoid(std::span<const Observation> observations);

}  // namespace karush
