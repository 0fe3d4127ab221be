#include "svm/train/verify.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "karush/svm.h"
#include "svm/formulations/options.h"
#include "svm/model/device.h"
#include "svm/model/model_data.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_features.h"
#include "svm/train/linear_svm.h"
#include "svm/train/restore.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

void require_same_data(const ModelData& model, const TrainingSet& set) {
  require(model.w.empty() || set.data.rows.columns() <= model.columns,
          "the data has {} columns, and the model {}", set.data.rows.columns(), model.columns);
  require(model.classes == set.classes, "the data's classes are not the model's");
  require_trained_on(model, set.data.rows);
}

}  // namespace

Certificate verify_machine(const ModelData& model, std::size_t m, const Task& task,
                           const Gram& gram, ThreadPool& pool) {
  const SvmOptions& options = model.options;
  const Machine& machine = model.machines[m];
  const Restored restored = restore(task, machine, model);
  Solution solution;
  if (const auto* points = gram.linear_points(); points != nullptr && !model.w.empty()) {
    const LinearFeatures features(task.dual, *points);
    const auto w = std::span(model.w).subspan(m * model.columns, model.columns);
    solution = features.solution_at(restored.beta, restored.scale * features.select(w));
  } else {
    solution = {.point = evaluate(task.dual, restored.beta, gram, pool),
                .normal = gram.collapse(terms_of(task.dual, restored.beta))};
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
  const bool doubtful = is_optimal_under(-1, task, solution, options);
  solution.ending = doubtful ? Status::precision_limit : Status::not_optimal;
  Certificate certificate = certify(task, solution, options);
  if (!restored.whole) certificate.status = Status::not_optimal;
  return certificate;
}

void confirm_status(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram, ThreadPool& pool) {
  constexpr double kSafety = 1000;
  Certificate& certificate = model.machines[m].certificate;
  if (is_optimal_under(kSafety, task, solution, model.options)) return;
  if (certificate.status > Status::precision_limit &&
      !is_optimal_under(-kSafety, task, solution, model.options))
    return;
  const Certificate verified = verify_machine(model, m, task, gram, pool);
  if (verified.status == Status::optimal) {
    certificate = verified;
    certificate.iterations = solution.steps;
  } else if (certificate.status == Status::optimal) {
    certificate.status = Status::precision_limit;
  }
}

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
    const Task task = make_task(fitted.machines[m], set, space.points.point_of, options);
    certificates[m] = verify_machine(fitted, m, task, *space.gram, pool);
    if (space.is_indefinite) withdraw_optimality(certificates[m]);
  });
  return combine(certificates);
}

}  // namespace karush
