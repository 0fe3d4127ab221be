#pragma once

#include <vector>

#include "svm/formulations/task.h"
#include "svm/model/model_data.h"

namespace karush {

/// A machine's multipliers as a point of its dual.
struct Restored {
  std::vector<double> beta;
  /// β over the machine's coefficients, which is ν-SVC's margin ρ and otherwise 1.
  double scale = 1;
  /// False if some support vector is no variable of the task.
  bool whole = true;
};

Restored restore(const Task& task, const Machine& machine, const ModelData& model);

/// Adapts a point to a dual whose C is `ratio` times as large.
void follow_cost(DualPoint& point, const Dual& dual, double ratio);

}  // namespace karush
