#include <cmath>

#include "certify/svm_certificate.h"
#include "karush/svm.h"
#include "svm/formulations/options.h"
#include "svm/model/device.h"
#include "svm/model/model_data.h"
#include "svm/probability/calibration.h"
#include "svm/selection/folds.h"
#include "svm/train/assembly.h"
#include "svm/train/hard_margin.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_start.h"
#include "svm/train/linear_svm.h"
#include "svm/train/restore.h"
#include "svm/train/solve_task.h"
#include "svm/train/verify.h"

namespace karush {
namespace {

/// Whether an earlier model's machines are this one's, with multipliers to start from.
bool can_start_from(const ModelData& earlier, const ModelData& model) {
  return !earlier.libsvm.imported && earlier.classes == model.classes &&
         earlier.options.formulation == model.options.formulation;
}

/// Whether the machine was stopped before its optimum, and so is the best point to resume from.
bool was_stopped(const Machine& machine) {
  return !is_solved(machine.certificate.status) && machine.certificate.iterations > 0;
}

/// The certificate covers the multipliers alone, so it would hide a stop in the work that follows.
void record_stop(Machine& machine, const Monitor& monitor) {
  machine.certificate.status = worse_of(machine.certificate.status, monitor.reason());
}

DualPoint start_from(const ModelData* earlier, const ModelData& model, std::size_t m,
                     const Task& task) {
  if (earlier == nullptr) return {};
  DualPoint start{.beta = restore(task, earlier->machines[m], *earlier).beta};

  const double ratio = model.options.C / earlier->options.C;
  if (traits_of(model.options.formulation).has_C && std::isnormal(ratio))
    follow_cost(start, task.dual, ratio);
  return start;
}

void train_with_kernel(ModelData& model, const TrainingSet& set, const ModelData* earlier,
                       ThreadPool& pool) {
  const SvmOptions& options = model.options;
  const KernelSpace space(set, options, pool);
  const std::vector<Index> folds = options.probability
                                       ? assign_folds(set, kCalibrationFolds, options.seed)
                                       : std::vector<Index>{};
  std::optional<RowProducts> products;
  const bool on_cpu = pool.device() == Device::cpu;
  if (on_cpu && suits_linear_start(set, options)) products.emplace(set.data.rows, pool, true);
  const auto solve = [&](const Task& task, std::size_t m) {
    const bool resumes = earlier != nullptr && was_stopped(earlier->machines[m]);
    const DualPoint start = products && !resumes ? find_linear_start(task, *products, options, pool)
                                                 : start_from(earlier, model, m, task);
    Solution solution = solve_task(task, *space.gram, options, start, pool);
    // A model that is too wide to hold w must be optimal by its multipliers alone.
    if (solution.normal && model.w.empty()) {
      return solve_by_decomposition(task, *space.gram, options, {.beta = solution.point.beta}, pool,
                                    Pass::reconstruction);
    }
    return solution;
  };
  for_each_machine(model.machines, set, pool, [&](std::size_t m) {
    Machine& machine = model.machines[m];
    const Task task = make_task(machine, set, space.points.point_of, options);
    const Solution solution = solve(task, m);
    if (!solution.witness.empty()) refuse_inseparable(task, solution.witness, machine, set);
    record_machine(model, m, task, solution, *space.gram);
    confirm_status(model, m, task, solution, *space.gram, pool);
    if (options.probability) {
      const FoldSolver solver(task, *space.gram, options, pool);
      machine.sigmoid = calibrate(task, solution, folds, set, solver, options);
    }
    if (options.probability || solution.is_unfinished) record_stop(machine, pool.monitor());
    if (space.is_indefinite) withdraw_optimality(machine.certificate);
  });
}

Model fit(const Dataset& data, const SvmOptions& options, const ModelData* earlier,
          const Control& control) {
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  ModelData model = blank_model(set, with_gamma(options, set, pool));
  if (earlier != nullptr && !can_start_from(*earlier, model)) earlier = nullptr;
  if (is_linear_formulation(options)) {
    train_linear(model, set, earlier, pool);
  } else {
    train_with_kernel(model, set, earlier, pool);
  }
  record_one_sided_machines(model, set);
  gather_support_vectors(model, set, pool);
  if (options.probability && is_linear_formulation(options)) {
    calibrate_linear(model, set, pool);
    for (Machine& machine : model.machines) record_stop(machine, pool.monitor());
  }
  return Model(std::move(model));
}

}  // namespace

Model train(const Dataset& data, const SvmOptions& options, const Control& control) {
  return fit(data, options, nullptr, control);
}

Model retrain(const Model& start, const Dataset& data, const SvmOptions& options,
              const Control& control) {
  return fit(data, options, &data_of(start), control);
}

}  // namespace karush
