#include "svm/selection/kernel_path.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "data/row_reader.h"
#include "svm/model/predictor.h"
#include "svm/model/voting.h"
#include "svm/probability/calibration.h"
#include "svm/selection/fold_solver.h"
#include "svm/selection/folds.h"
#include "svm/train/assembly.h"
#include "svm/train/kernel_space.h"
#include "svm/train/restore.h"

namespace karush {
namespace {

/// The share of the support vectors whose multipliers are at their bound.
double bounded_share(const Dual& dual, std::span<const double> beta) {
  double support = 0;
  double bounded = 0;
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] == 0) continue;
    ++support;
    bounded += beta[i] == dual.variables[i].lower || beta[i] == dual.variables[i].upper ? 1 : 0;
  }
  return bounded / std::max(support, 1.0);
}

/// One split's models, for all the steps of a path.
class SplitPath {
 public:
  SplitPath(const TrainingSet& set, const Split& split, std::span<const SvmOptions> path,
            const KernelSpace& space)
      : split_(split),
        path_(path),
        space_(space),
        part_(set, split, path[0]),
        models_(path.size(), blank_model(part_.set(), path[0])),
        values_(path.size(), std::vector<double>(split.test.size())) {
    for (ModelData& model : models_) record_one_sided_machines(model, part_.set());
    if (path[0].probability) {
      calibration_folds_ = assign_folds(part_.set(), kCalibrationFolds, path[0].seed);
    }
  }

  /// Solves machine m at every step. Several threads may solve a machine each.
  void solve(std::size_t m, const FoldSolver& solver, Monitor& monitor) {
    if (is_one_sided(models_[0].machines[m], part_.set())) return;
    // A score moves little with the last digits of a solution.
    const double loosest = std::max(path_[0].tol, std::min(50 * path_[0].tol, 0.05));
    DualPoint start;
    double bounded = 0;
    for (std::size_t step = 0; step < path_.size(); ++step) {
      Machine& machine = models_[step].machines[m];
      const SvmOptions& options = path_[step];
      const Task task = make_task(machine, part_.set(), space_.points.point_of, options);
      if (step > 0 && options.C < path_[step - 1].C) {
        start = {};
      } else if (bounded > 0.7) {
        // Multipliers at their bound tend to grow with C, and free ones to stay as they are.
        follow_cost(start, task.dual, options.C / path_[step - 1].C);
      }
      SvmOptions rough = options;
      rough.tol = loosest;
      Solution solution = solver.solve(task, rough, std::move(start));
      if (const double tol = rough_tolerance(loosest, solution, options); tol < loosest / 2) {
        rough.tol = tol;
        solution = solver.solve(task, rough, std::move(solution.point));
      }
      if (monitor.stopped()) return;
      record_machine(models_[step], m, task, solution, *space_.gram);
      if (options.probability) {
        machine.sigmoid =
            calibrate(task, solution, calibration_folds_, part_.set(), solver, options);
      }
      if (machines() == 1)
        values_[step] = solver.decision_values(task, solution, rough, test_points());
      start = std::move(solution.point);
      bounded = bounded_share(task.dual, start.beta);
      monitor.finish_problem();
    }
  }

  /// For each step. Requires that every machine is solved, and may be called once.
  std::vector<Predictions> predict(ThreadPool& pool) {
    if (machines() > 1) return predict_together(pool);
    std::vector<Predictions> predictions;
    for (std::size_t step = 0; step < path_.size(); ++step) {
      if (part_.has_one_class()) std::ranges::fill(values_[step], models_[step].machines[0].bias);
      predictions.push_back(predictions_from(models_[step], values_[step]));
    }
    return predictions;
  }

 private:
  [[nodiscard]] std::size_t machines() const { return models_[0].machines.size(); }

  [[nodiscard]] std::vector<Index> test_points() const {
    std::vector<Index> points = split_.test;
    for (Index& point : points) point = space_.points.point_of[point];
    return points;
  }

  /// Predicts with all the steps' machines as one model, which computes each kernel value between a
  /// test row and a support vector once, and not once for each step and each other class.
  std::vector<Predictions> predict_together(ThreadPool& pool) {
    ModelData all = blank_model(part_.set(), path_[0]);
    all.machines.clear();
    for (const ModelData& model : models_) {
      all.machines.insert(all.machines.end(), model.machines.begin(), model.machines.end());
    }
    gather_support_vectors(all, part_.set(), pool);

    const std::size_t rows = split_.test.size();
    const std::vector<double> by_class(rows * all.classes.size());
    std::vector<Predictions> predictions(
        path_.size(),
        {.labels = std::vector<double>(rows),
         .class_scores = by_class,
         .probabilities = all.options.probability ? by_class : std::vector<double>{}});
    const auto record = [&](std::size_t row, std::span<const double> values) {
      for (std::size_t step = 0; step < path_.size(); ++step) {
        const Predictions one =
            predictions_from(models_[step], values.subspan(step * machines(), machines()));
        for (const auto part :
             {&Predictions::labels, &Predictions::class_scores, &Predictions::probabilities}) {
          std::ranges::copy(one.*part, (predictions[step].*part).data() + row * (one.*part).size());
        }
      }
    };
    const SparseMatrix test_rows = copy_rows(part_.set().data.rows, split_.test, pool);
    Predictor::make(all, pool)->decide(test_rows.view(), pool, record);
    return predictions;
  }

  const Split& split_;
  std::span<const SvmOptions> path_;
  const KernelSpace& space_;
  TrainingPart part_;
  std::vector<Index> calibration_folds_;
  /// For each step. A machine's `support` holds the numbers of training rows.
  std::vector<ModelData> models_;
  /// For each step, if there is one machine: its values at the test rows.
  std::vector<std::vector<double>> values_;
};

}  // namespace

std::vector<std::vector<Predictions>> follow_kernel_path(const TrainingSet& set,
                                                         std::span<const Split> splits,
                                                         std::span<const SvmOptions> path,
                                                         ThreadPool& pool) {
  const KernelSpace space(set, path[0], pool);
  std::deque<SplitPath> paths;
  for (const Split& split : splits) paths.emplace_back(set, split, path, space);
  const std::vector<Machine> machines = blank_machines(set.classes.size(), path[0]);
  const std::size_t pair_rows = 2 * set.data.rows.rows() / set.members.size();
  for_each_fold(machines.size(), pair_rows, pool, [&](std::size_t m, std::size_t /*threads*/) {
    if (is_one_sided(machines[m], set)) return;
    const FoldSolver solver(make_task(machines[m], set, space.points.point_of, path[0]),
                            *space.gram, path[0], pool, splits.size() * path.size());
    solver.for_each(paths.size(),
                    [&](std::size_t s) { paths[s].solve(m, solver, pool.monitor()); });
  });
  std::vector<std::vector<Predictions>> predictions(splits.size());
  for (std::size_t s = 0; s < splits.size() && !pool.monitor().stopped(); ++s) {
    predictions[s] = paths[s].predict(pool);
  }
  return predictions;
}

}  // namespace karush
