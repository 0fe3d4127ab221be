#include "svm/train/assembly.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "karush/svm.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_features.h"
#include "svm/train/linear_svm.h"
#include "svm/train/solve_task.h"
#include "svm/train/starts.h"

namespace karush {
namespace {

/// Beyond this many numbers, the support vectors are the smaller way to hold w.
constexpr std::size_t kMostStoredWeights = std::size_t{1} << 23;

/// ν-SVC divides by its margin. At the precision limit, a margin near the violation counts as 0.
void require_margin(const Levels& levels, const Solution& solution, const Certificate& certificate,
                    const SvmOptions& options) {
  if (levels.scale == 1 || certificate.status > Status::precision_limit) return;
  const double noise = certificate.kkt_violation + solution.point.rounding;
  require(levels.scale > (certificate.status == Status::optimal ? 0 : 4 * noise),
          "the margin is zero at nu = {}, because the classes overlap more than that; raise nu, or "
          "use the C formulation",
          options.nu);
}

void require_same_data(const ModelData& model, const TrainingSet& set) {
  require(model.w.empty() || set.data.rows.columns() <= model.columns,
          "the data has {} columns, and the model {}", set.data.rows.columns(), model.columns);
  require(model.classes == set.of(0).classes, "the data's classes are not the model's");
  require_trained_on(model, set.data);
}

/// Recomputes a kernel machine's certificate from the data and what the model stores.
Certificate verify_machine(const ModelData& model, std::size_t m, const Task& task,
                           const Gram& gram, ThreadPool& pool) {
  const SvmOptions& options = model.options;
  const Machine& machine = model.machines[m];
  const Restored restored = restore(task, machine, model);
  Solution solution;
  if (const LinearGram* linear = gram.linear(); linear != nullptr && !model.w.empty()) {
    const LinearFeatures features(task.dual, linear->exact());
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
  const bool undecided = is_optimal_under(-1, task, solution, options);
  solution.ending = undecided ? Status::precision_limit : Status::not_optimal;
  Certificate certificate = certify(task, solution, options);
  if (!restored.whole) certificate.status = Status::not_optimal;
  return certificate;
}

}  // namespace

ModelData blank_model(const TrainingSet& set, const SvmOptions& options) {
  ModelData model;
  model.options = options;
  model.columns = set.data.rows.columns();
  model.targets = set.data.targets;
  model.classes = set.of(0).classes;
  for (std::size_t t = 0; t < model.targets; ++t)
    std::ranges::copy(set.of(t).class_weights, std::back_inserter(model.class_weights));
  model.machines = blank_machines(model.classes.size(), options, model.targets);
  const std::size_t weights = model.machines.size() * model.columns;
  if (options.kernel.type == KernelType::linear && weights <= kMostStoredWeights) {
    model.w.resize(weights);
  }
  return model;
}

void record_machine(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram) {
  Machine& machine = model.machines[m];
  machine.certificate = certify(task, solution, model.options);
  const Levels levels =
      definition_of(model.options.formulation).levels(solution.biases, model.options);
  require_margin(levels, solution, machine.certificate, model.options);
  const double scale = levels.scale > 0 ? levels.scale : 1;  // A stopped ν-SVC may have no margin.

  const std::vector<double>& beta = solution.point.beta;
  machine.support.reserve(beta.size() - std::ranges::count(beta, 0.0));
  machine.coefficients.reserve(machine.support.capacity());
  for (std::size_t i = 0; i < task.rows.size();) {
    // A regression's two variables of one row make one coefficient.
    const Index row = task.rows[i];
    double sum = 0;
    while (i < task.rows.size() && task.rows[i] == row) sum += beta[i++];
    if (sum == 0) continue;
    machine.support.push_back(row);
    machine.coefficients.push_back(sum / scale);
  }

  const LinearFunction linear =
      solution.normal ? *solution.normal : gram.collapse(terms_of(task.dual, beta));
  for (std::size_t k = 0; k < linear.w.size() && !model.w.empty(); ++k) {
    model.w[m * model.columns + linear.columns[k]] = linear.w[k] / scale;
  }
  machine.bias = (levels.bias + linear.constant) / scale;
  machine.epsilon = levels.epsilon;
  machine.margin = solution.point.complete
                       ? scale / std::sqrt(std::max(0.0, solution.point.squared_norm()))
                       : kNaN;
  if (!std::isfinite(machine.bias)) refuse_overflow();
}

void record_one_sided_machines(ModelData& model, const TrainingSet& set) {
  for (std::size_t m = 0; m < model.machines.size(); ++m) {
    Machine& machine = model.machines[m];
    if (!is_one_sided(machine, set.of(m))) continue;
    machine.bias = set.of(m).members[machine.positive_class].empty() ? -1 : 1;
    if (machine.negative_class < 0) machine.bias = std::numeric_limits<float>::lowest();
    machine.margin = kInfinity;
    machine.sigmoid.slope = 40;
  }
}

void gather_support_vectors(ModelData& model, const TrainingSet& set, ThreadPool& pool) {
  std::vector<Index> position_of(set.data.rows.rows(), kNoIndex);
  for (const Machine& machine : model.machines) {
    for (const Index row : machine.support) position_of[row] = 0;
  }
  for (const std::vector<Index>& members : set.members) {
    const std::size_t before = model.support_rows.size();
    for (const Index row : members) {
      if (position_of[row] == kNoIndex) continue;
      position_of[row] = static_cast<Index>(model.support_rows.size());
      model.support_rows.push_back(row);
    }
    model.support_counts.push_back(static_cast<Index>(model.support_rows.size() - before));
  }
  for (Machine& machine : model.machines) {
    for (Index& row : machine.support) row = position_of[row];
  }
  model.support_vectors = keeps_rows(model.options)
                              ? SupportVectors(set.data.rows, model.support_rows, pool)
                              : empty_rows(model.support_rows.size(), model.columns);
}

void confirm_status(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram, ThreadPool& pool) {
  Certificate& certificate = model.machines[m].certificate;
  if (is_optimal_under(kRoundingSafety, task, solution, model.options)) return;
  if (certificate.status > Status::precision_limit &&
      !is_optimal_under(-kRoundingSafety, task, solution, model.options))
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
  pool.monitor().expect_problems(fitted.machines.size());
  if (is_linear_formulation(options)) return verify_linear(fitted, set, pool);
  const KernelSpace space(set, options, pool);

  std::vector<Certificate> certificates(fitted.machines.size());
  for_each_machine(fitted.machines, set, pool, [&](std::size_t m) {
    const Task task = make_task(fitted.machines[m], set.of(m), space.points.point_of, options);
    certificates[m] = verify_machine(fitted, m, task, *space.gram, pool);
    if (space.is_indefinite) withdraw_optimality(certificates[m]);
  });
  return combine(certificates);
}

}  // namespace karush
