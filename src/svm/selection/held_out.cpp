#include "svm/selection/held_out.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/numbers.h"
#include "data/row_reader.h"
#include "svm/formulations/formulation.h"
#include "svm/model/predictor.h"
#include "svm/model/voting.h"
#include "svm/selection/calibration.h"
#include "svm/selection/folds.h"
#include "svm/train/assembly.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_svm.h"
#include "svm/train/solve_task.h"
#include "svm/train/starts.h"

namespace karush {
namespace {

/// One split's models, for all the steps of a path. Each step starts from the one before.
class Fold {
 public:
  Fold(const TrainingSet& set, const Split& split, std::span<const SvmOptions> path)
      : split_(split),
        part_(training_part(set, split, path[0])),
        calibration_folds_(part_, path[0]) {
    for (const SvmOptions& options : path) {
      models_.push_back(blank_model(part_, options));
      record_one_sided_machines(models_.back(), part_);
    }
  }

  /// Solves all the machines of a linear formulation.
  void solve_linear(const ModelData* start, ThreadPool& pool) {
    for (ModelData& model : models_) {
      train_linear(model, part_, std::exchange(start, &model), pool);
      if (model.options.probability) calibrate_linear(model, part_, pool);
    }
  }

  /// Solves machine m of a kernel formulation. Several threads may solve a machine each.
  void solve(std::size_t m, const KernelSpace& space, const FoldSolver& solver, bool is_rough,
             Monitor& monitor) {
    const TrainingSet& set = part_.of(m);
    if (is_one_sided(models_[0].machines[m], set)) return;
    const std::vector<Index> test_points = values_at(space.points.point_of, split_.test);
    DualPoint start;
    double start_cost = 0;
    for (ModelData& model : models_) {
      Machine& machine = model.machines[m];
      const SvmOptions& options = model.options;
      const Task task = make_task(machine, set, space.points.point_of, options);
      if (start_cost > 0) follow_cost(start, task.dual, options.C / start_cost);
      // A user who tightens the tolerance gets scores that are closer in proportion.
      SvmOptions rough = options;
      if (is_rough)
        rough.tol =
            std::max(options.tol, kRoughForScores * std::min(1.0, options.tol / SvmOptions{}.tol));
      Solution solution = solver.solve(task, rough, std::move(start),
                                       start_cost > 0 ? Guess::other_model : Guess::none);
      if (!solution.witness.empty()) refuse_inseparable(task, solution.witness, machine, set);
      if (const double tol = rough_tolerance(rough.tol, solution, options); tol < rough.tol / 2) {
        rough.tol = tol;
        solution = solver.solve(task, rough, std::move(solution.point), Guess::near_optimum);
      }
      if (monitor.stopped()) return;
      record_machine(model, m, task, solution, *space.gram);
      if (options.probability)
        machine.sigmoid = calibrate(task, solution, calibration_folds_.of(m), set, solver, options);
      if (model.machines.size() == 1 && model.w.empty())
        predictions_.push_back(
            predictions_from(model, solver.decision_values(task, solution, rough, test_points)));
      start = std::move(solution.point);
      start_cost = options.C;
      monitor.finish_problems(1);
    }
  }

  /// For each step. It predicts with all the steps' machines as one model, which computes each
  /// kernel value between a test row and a support vector once.
  std::vector<Predictions> predict(ThreadPool& call) {
    if (!predictions_.empty()) return std::move(predictions_);
    // A stop would make the predictor throw, and a stopped fit must still end with a model.
    const Control quiet{.threads = static_cast<int>(call.size()), .device = call.device()};
    ThreadPool pool(quiet);
    ModelData all = models_[0];
    for (const ModelData& model : std::span(models_).subspan(1)) {
      all.machines.insert(all.machines.end(), model.machines.begin(), model.machines.end());
      all.w.insert(all.w.end(), model.w.begin(), model.w.end());
    }
    if (all.w.empty()) gather_support_vectors(all, part_, pool);

    const std::size_t machines = models_[0].machines.size();
    const std::size_t rows = split_.test.size() * all.targets;
    const std::vector<double> by_class(rows * all.classes.size());
    std::vector<Predictions> predictions(
        models_.size(),
        {.labels = std::vector<double>(rows),
         .class_scores = by_class,
         .probabilities = all.options.probability ? by_class : std::vector<double>{}});
    const auto record = [&](std::size_t row, std::span<const double> values) {
      for (std::size_t step = 0; step < models_.size(); ++step) {
        const Predictions one =
            predictions_from(models_[step], values.subspan(step * machines, machines));
        for (const auto part :
             {&Predictions::labels, &Predictions::class_scores, &Predictions::probabilities}) {
          std::ranges::copy(one.*part, (predictions[step].*part).data() + row * (one.*part).size());
        }
      }
    };
    const SparseMatrix test_rows = copy_rows(part_.data.rows, split_.test, pool);
    Predictor::make(all, pool)->decide(test_rows.view(), pool, record);
    return predictions;
  }

 private:
  const Split& split_;
  TrainingSet part_;
  CalibrationFolds calibration_folds_;
  /// For each step. A machine's `support` holds the numbers of training rows.
  std::vector<ModelData> models_;
  /// For each step, if there is one machine, whose cache then has the test rows' kernel values.
  std::vector<Predictions> predictions_;
};

/// [split][step]. A machine's splits and steps share their kernel values.
std::vector<std::vector<Predictions>> predict_splits(const TrainingSet& set,
                                                     std::span<const Split> splits,
                                                     const HeldOutPlan& plan, ThreadPool& pool) {
  const TrainingSet first = training_part(set, splits[0], plan.path[0]);
  const std::vector<SvmOptions> path = mapped(
      plan.path, [&](const SvmOptions& options) { return with_gamma(options, first, pool); });
  std::deque<Fold> folds;
  for (const Split& split : splits) folds.emplace_back(set, split, path);
  const std::size_t rows = set.data.rows.rows();
  if (is_linear_formulation(path[0])) {
    for_each_fold(folds.size(), rows, pool,
                  [&](std::size_t s) { folds[s].solve_linear(plan.start, pool); });
  } else {
    const KernelSpace space(set, path[0], pool);
    const std::vector<Machine> machines =
        blank_machines(set.of(0).classes.size(), path[0], set.data.targets);
    // All targets' machines have the same rows, and so one solver. A pair of classes has its own.
    const std::size_t targets = set.data.targets;
    const std::span point_of = space.points.point_of;
    for_each_fold(
        machines.size() / targets, 2 * rows / set.members.size(), pool, [&](std::size_t m) {
          if (targets == 1 && is_one_sided(machines[m], set)) return;
          const FoldSolver solver(targets == 1 ? make_task(machines[m], set, point_of, path[0])
                                               : task_of_all_rows(set, point_of, path[0]),
                                  *space.gram, path[0], pool,
                                  splits.size() * path.size() * targets);
          solver.for_each(folds.size() * targets, [&](std::size_t k) {
            folds[k / targets].solve(m + k % targets, space, solver, plan.rough, pool.monitor());
          });
        });
  }
  std::vector<std::vector<Predictions>> predictions(splits.size());
  for (std::size_t s = 0; s < splits.size() && !pool.monitor().stopped(); ++s)
    predictions[s] = folds[s].predict(pool);
  return predictions;
}

std::vector<std::vector<Predictions>> predict_preprocessed(const TrainingSet& set,
                                                           const Split& split,
                                                           const HeldOutPlan& plan,
                                                           ThreadPool& pool) {
  const auto [rows, centre, scale, knee] = plan.preprocess(split);
  const TableColumn target{.centre = centre, .scale = scale, .knee = knee};
  const bool regression = is_regressor(plan.path[0]);
  std::vector<double> labels(set.data.labels.begin(), set.data.labels.end());
  for (double& label : labels) label = regression ? target.encode(label) : label;
  const TrainingSet prepared({rows.view(), labels, set.sample_weights, set.data.targets},
                             plan.path[0]);
  std::vector<std::vector<Predictions>> result = predict_splits(prepared, {&split, 1}, plan, pool);
  for (Predictions& predictions : result[0]) {
    for (double& label : predictions.labels) label = regression ? target.decode(label) : label;
  }
  return result;
}

/// Splits that are solved together share their kernel values, and hold their solutions together.
/// A split that has its own features or its own default γ has its own kernel values.
std::size_t splits_at_once(const TrainingSet& set, const HeldOutPlan& plan) {
  constexpr std::size_t kMostNumbers = std::size_t{1} << 26;
  constexpr std::size_t kMostSplits = 64;
  const std::size_t numbers =
      std::max(set.data.rows.rows(),
               is_linear_formulation(plan.path[0]) ? set.data.rows.columns() : 0) *
      set.members.size() * set.data.targets * plan.path.size();
  const Kernel& kernel = plan.path[0].kernel;
  const bool is_alone = plan.preprocess || (has_gamma(kernel) && !kernel.gamma);
  return is_alone ? 1 : std::clamp<std::size_t>(kMostNumbers / numbers, 1, kMostSplits);
}

}  // namespace

void predict_held_out(const TrainingSet& set, const HeldOutPlan& plan, ThreadPool& pool,
                      const UsePredictions& use) {
  const std::size_t batch = splits_at_once(set, plan);
  for (std::size_t first = 0; first < plan.splits.size(); first += batch) {
    const auto splits = plan.splits.subspan(first, std::min(batch, plan.splits.size() - first));
    const auto predictions = plan.preprocess ? predict_preprocessed(set, splits[0], plan, pool)
                                             : predict_splits(set, splits, plan, pool);
    if (pool.monitor().stopped()) return;
    for (std::size_t s = 0; s < splits.size(); ++s) {
      for (std::size_t step = 0; step < plan.path.size(); ++step) {
        use(first + s, step, predictions[s][step]);
      }
    }
  }
}

std::size_t count_problems(const TrainingSet& set, const HeldOutPlan& plan) {
  const std::size_t machines =
      blank_machines(set.of(0).classes.size(), plan.path[0], set.data.targets).size();
  return plan.splits.size() * plan.path.size() * machines;
}

}  // namespace karush
