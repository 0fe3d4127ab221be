#include "svm/train/restore.h"

#include <algorithm>

#include "svm/formulations/formulation.h"
#include "svm/formulations/options.h"

namespace karush {

Restored restore(const Task& task, const Machine& machine, const ModelData& model) {
  Restored restored{.beta = std::vector<double>(task.rows.size())};
  for (std::size_t i = 0; i < machine.support.size(); ++i) {
    // During training, `support` has the training rows' own numbers.
    const Index row =
        model.support_rows.empty() ? machine.support[i] : model.support_rows[machine.support[i]];
    const double coefficient = machine.coefficients[i];
    const std::size_t variable = std::ranges::lower_bound(task.rows, row) - task.rows.begin();
    if (variable == task.rows.size() || task.rows[variable] != row) {
      restored.whole = false;
    } else {
      restored.beta[variable + (is_regressor(model.options) && coefficient < 0)] = coefficient;
    }
  }
  restored.scale = definition_of(model.options.formulation).restore(restored.beta, task.dual);
  return restored;
}

void follow_cost(DualPoint& point, const Dual& dual, double ratio) {
  point.scale(ratio);
  snap_to_bounds(dual, point.beta);
}

}  // namespace karush
