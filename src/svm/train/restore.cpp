#include "svm/train/restore.h"

#include <algorithm>
#include <cmath>

#include "solvers/decomposition/feasible.h"
#include "svm/formulations/options.h"

namespace karush {
namespace {

/// ν-SVC's coefficients are β/ρ, and Σα is known.
void undo_division(Restored& restored, const Dual& dual) {
  double mass = 0;
  for (const double beta : restored.beta) mass += std::abs(beta);
  if (mass == 0) return;
  restored.scale = 2 * dual.sums[0] / mass;
  for (double& beta : restored.beta) beta *= restored.scale;
  snap_to_bounds(dual, restored.beta);
}

/// When ν-SVR's tube has no width, a row's two variables may both be non-zero, and a coefficient
/// shows only their sum. Any such pairs that make up the equalities serve as well.
void restore_cancelling_pairs(std::vector<double>& beta, const Dual& dual) {
  double missing = dual.sums[0];
  for (std::size_t i = 0; i < beta.size(); i += 2) missing -= beta[i];
  for (std::size_t i = 0; i < beta.size() && missing > 1e-10 * dual.sums[0]; i += 2) {
    const double bound = dual.variables[i].upper;
    const double added = std::clamp(bound - (beta[i] - beta[i + 1]), 0.0, missing);
    beta[i] = std::min(beta[i] + added, bound);
    beta[i + 1] = std::max(beta[i + 1] - added, -bound);
    missing -= added;
  }
}

}  // namespace

Restored restore(const Task& task, const Machine& machine, const ModelData& model) {
  Restored restored{.beta = std::vector<double>(task.rows.size())};
  for (std::size_t i = 0; i < machine.support.size(); ++i) {
    const Index row = model.support_rows[machine.support[i]];
    const double coefficient = machine.coefficients[i];
    const std::size_t variable = std::ranges::lower_bound(task.rows, row) - task.rows.begin();
    if (variable == task.rows.size() || task.rows[variable] != row) {
      restored.whole = false;
    } else {
      restored.beta[variable + (is_regressor(model.options) && coefficient < 0)] = coefficient;
    }
  }
  if (model.options.formulation == Formulation::nu_svc) undo_division(restored, task.dual);
  if (model.options.formulation == Formulation::nu_svr) {
    restore_cancelling_pairs(restored.beta, task.dual);
  }
  return restored;
}

void follow_cost(DualPoint& point, const Dual& dual, double ratio) {
  point.scale(ratio);
  snap_to_bounds(dual, point.beta);
}

}  // namespace karush
