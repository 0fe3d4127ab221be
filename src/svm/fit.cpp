#include <cmath>

#include "certify/svm_certificate.h"
#include "karush/svm.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/selection/calibration.h"
#include "svm/selection/folds.h"
#include "svm/train/assembly.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_svm.h"
#include "svm/train/solve_task.h"
#include "svm/train/starts.h"

namespace karush {
namespace {

/// Whether an earlier model's machines are this one's, with multipliers to start from.
bool can_start_from(const ModelData& earlier, const ModelData& model) {
  return !earlier.libsvm.imported && earlier.classes == model.classes &&
         earlier.targets == model.targets &&
         earlier.options.formulation == model.options.formulation;
}

/// A machine that was stopped before its optimum is the best point to resume from.
Guess guess_from(const ModelData* earlier, std::size_t m) {
  if (earlier == nullptr) return Guess::none;
  const Certificate& certificate = earlier->machines[m].certificate;
  const bool was_stopped = !is_solved(certificate.status) && certificate.iterations > 0;
  return was_stopped ? Guess::near_optimum : Guess::other_model;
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
  const CalibrationFolds folds(set, options);
  const std::size_t points = space.points.first.size();
  const Sharing sharing = sharing_for(space, set, options);
  const std::unique_ptr<Gram> table =
      make_cache(sharing.table, *space.gram, all_indices(points), pool);
  SvmOptions each = options;
  each.cache_size = sharing.cache_size;
  const Gram& gram = table ? *table : *space.gram;
  const auto train_machine = [&](std::size_t m) {
    Machine& machine = model.machines[m];
    const Task task = make_task(machine, set.of(m), space.points.point_of, options);
    TaskShape shape = shape_of(task, gram, guess_from(earlier, m));
    shape.stores_w = !model.w.empty();
    const Solution solution = solve_task(task, gram, options, plan_for(shape, each),
                                         start_from(earlier, model, m, task), pool);
    if (!solution.witness.empty()) refuse_inseparable(task, solution.witness, machine, set.of(m));
    record_machine(model, m, task, solution, gram);
    confirm_status(model, m, task, solution, *space.gram, pool);
    if (options.probability) {
      const FoldSolver solver(task, gram, each, pool, 0, sharing.table);
      machine.sigmoid = calibrate(task, solution, folds.of(m), set.of(m), solver, options);
    }
    if (options.probability || solution.is_unfinished) record_stop(machine, pool.monitor());
    if (space.is_indefinite) withdraw_optimality(machine.certificate);
  };
  for_each_machine(model.machines, set, pool, train_machine, sharing.machines);
}

Model fit(const Dataset& data, const SvmOptions& options, const ModelData* earlier,
          const Control& control) {
  check_device(control.device, options);
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  ModelData model = blank_model(set, with_gamma(options, set, pool));
  if (earlier != nullptr && !can_start_from(*earlier, model)) earlier = nullptr;
  pool.monitor().expect_problems(model.machines.size());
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
