#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "karush/svm.h"
#include "solvers/decomposition/local_state.h"
#include "svm/formulations/options.h"
#include "svm/model/device.h"
#include "svm/model/model_data.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_features.h"
#include "svm/train/linear_svm.h"
#include "svm/train/restore.h"
#include "svm/train/solution.h"

namespace karush {
namespace {

void require_same_data(const ModelData& model, const TrainingSet& set) {
  require(model.w.empty() || set.data.rows.columns() <= model.columns,
          "the data has {} columns, and the model {}", set.data.rows.columns(), model.columns);
  require(model.classes == set.classes, "the data's classes are not the model's");
  require_trained_on(model, set.data.rows);
}

/// The point at β, from scratch, and the function behind its outputs.
Solution count(const Task& task, std::span<const double> beta, const Gram& gram, ThreadPool& pool) {
  LocalState state(task.dual, {beta.begin(), beta.end()}, gram, pool);
  state.reconstruct_gradient();
  return {.point = state.point(), .normal = gram.collapse(terms_of(task, beta))};
}

}  // namespace

Certificate verify(const Model& model, const Dataset& data, const Control& control) {
  ThreadPool pool(control);
  const ModelData& fitted = data_of(model);
  require(!fitted.libsvm.imported,
          "a model from a LIBSVM file cannot be verified, as it has neither C nor the numbers of "
          "its training rows");
  const SvmOptions& options = fitted.options;
  check_device(control.device, options);
  const TrainingSet set(data, options);
  require_same_data(fitted, set);
  if (is_linear_formulation(options)) return verify_linear(fitted, set, pool);
  const KernelSpace space(set, options, pool);

  std::vector<Certificate> certificates(fitted.machines.size());
  for_each_machine(fitted.machines, set, pool, [&](std::size_t m) {
    const Machine& machine = fitted.machines[m];
    const Task task = make_task(machine, set, space.points.point_of, options);
    const Restored restored = restore(task, machine, fitted);
    Solution solution;
    if (const auto* points = space.gram->linear_points(); points != nullptr && !fitted.w.empty()) {
      const LinearFeatures features(task.dual, *points);
      const auto w = std::span(fitted.w).subspan(m * fitted.columns, fitted.columns);
      solution = features.solution_at(restored.beta, restored.scale * features.select(w));
    } else {
      solution = count(task, restored.beta, *space.gram, pool);
    }
    const double constant = solution.normal.value_or(LinearFunction{}).constant;
    const FormulationDefinition& definition = definition_of(options.formulation);
    // A ν-SVR from scikit-learn does not have the ε that it found.
    const double epsilon =
        std::isnan(machine.epsilon)
            ? definition.levels(best_biases(task.dual, solution.point), options).epsilon
            : machine.epsilon;
    solution.biases = definition.biases({.bias = machine.bias * restored.scale - constant,
                                         .scale = restored.scale,
                                         .epsilon = epsilon});
    solution.ending = Status::not_optimal;
    certificates[m] = certify(task, solution, options);
    if (!restored.whole) certificates[m].status = Status::not_optimal;
  });
  return combine(certificates);
}

}  // namespace karush
