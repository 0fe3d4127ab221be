#include "svm/probability/calibration.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "svm/probability/sigmoid.h"
#include "svm/selection/folds.h"
#include "svm/selection/held_out.h"

namespace karush {
namespace {

/// The support vectors, and the rows nearest to becoming ones. The others would hardly enter a
/// fold's solution, and leaving them out makes it several times cheaper.
std::pair<Task, DualPoint> near_the_margin(const Task& task, const Solution& solution) {
  const DualPoint& point = solution.point;
  std::vector<double> distances(task.rows.size(), 0.0);
  std::size_t support = 0;
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const Variable& variable = task.dual.variables[i];
    support += point.beta[i] != 0 ? 1 : 0;
    if (point.beta[i] != 0) continue;
    distances[i] = std::abs(variable.target - point.outputs[i] - solution.biases[variable.group]);
  }
  std::vector<double> sorted = distances;
  const auto last = sorted.begin() + std::min(3 * support / 2 + 50, sorted.size() - 1);
  std::ranges::nth_element(sorted, last);

  Task near{.dual = {.variables = {}, .groups = task.dual.groups, .sums = task.dual.sums},
            .rows = {}};
  DualPoint start;
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (distances[i] > *last) continue;
    near.dual.variables.push_back(task.dual.variables[i]);
    near.rows.push_back(task.rows[i]);
    start.beta.push_back(point.beta[i]);
    start.outputs.push_back(point.outputs[i]);
  }
  return {std::move(near), std::move(start)};
}

/// The task with a fold's variables fixed at 0. Its variables are still the whole task's, so a
/// point of one is a start for the other. Empty if a class has no rows left.
std::optional<Task> without_fold(Task task, std::span<const Index> fold_of, std::size_t fold) {
  double whole = 0;
  double upward = 0;
  double downward = 0;
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    Variable& variable = task.dual.variables[i];
    whole += variable.upper - variable.lower;
    if (fold_of[task.rows[i]] == fold) variable.lower = variable.upper = 0;
    upward += variable.upper;
    downward -= variable.lower;
  }
  if (upward == 0 || downward == 0) return std::nullopt;
  if (task.dual.groups == 2) {  // ν stays the same share of the weight.
    const double sum =
        std::min({task.dual.sums[0] * (upward + downward) / whole, upward, downward});
    task.dual.sums = {sum, -sum};
  }
  return task;
}

/// Keeps the slope positive. With very few rows, holding one out biases the model against it, and
/// the held-out values alone would reverse the probabilities.
Sigmoid fit_rising_sigmoid(std::span<const Observation> held_out,
                           std::span<const Observation> in_sample) {
  const Sigmoid sigmoid = fit_sigmoid(held_out);
  return sigmoid.slope > 0 ? sigmoid : fit_sigmoid(in_sample);
}

}  // namespace

Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const FoldSolver& solver, const SvmOptions& options) {
  if (!solution.point.complete) return {.slope = 1, .offset = 0};
  std::vector<Observation> in_sample;
  in_sample.reserve(task.rows.size());
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    in_sample.push_back({.value = decision_value(solution, solution.point.outputs[i], options),
                         .positive = task.dual.variables[i].upper > 0,
                         .weight = set.sample_weights[task.rows[i]]});
  }

  // A fold that holds all of a class, or that a stop cuts short, keeps the whole model's values.
  std::vector<Observation> held_out = in_sample;
  // Two parameters fitted to many values need each only roughly.
  SvmOptions rough = options;
  rough.tol = rough_tolerance(0.2, solution, options);
  const std::pair<Task, DualPoint> near = near_the_margin(task, solution);
  solver.for_each(kCalibrationFolds, [&](std::size_t fold) {
    const std::optional<Task> rest = without_fold(near.first, fold_of, fold);
    if (!rest) return;
    const Solution without = solver.solve(*rest, rough, near.second);
    if (!without.witness.empty()) return;
    std::vector<Index> variables = all_indices(task.rows.size());
    std::erase_if(variables, [&](Index i) { return fold_of[task.rows[i]] != fold; });
    std::vector<Index> points = variables;
    for (Index& point : points) point = task.dual.variables[point].row;
    const std::vector<double> values = solver.decision_values(*rest, without, rough, points);
    if (solver.stopped()) return;
    for (std::size_t k = 0; k < values.size(); ++k) held_out[variables[k]].value = values[k];
  });
  return fit_rising_sigmoid(held_out, in_sample);
}

void calibrate_linear(ModelData& model, const TrainingSet& set, ThreadPool& pool) {
  for (Machine& machine : model.machines)
    machine.sigmoid.slope = std::max(machine.sigmoid.slope, 1.0);
  if (pool.monitor().abandoned()) return;
  const Model whole(model);
  const std::size_t machines = model.machines.size();
  const std::vector<double> in_sample =
      whole.decision_values(set.data.rows, {.threads = static_cast<int>(pool.size())});

  SvmOptions rough = model.options;
  rough.probability = false;
  rough.tol = std::max(rough.tol, 1e-3);
  const std::vector<Index> fold_of = assign_folds(set, kCalibrationFolds, rough.seed);
  const std::vector<Split> splits = splits_of(fold_of, kCalibrationFolds);
  std::vector<double> held_out = in_sample;
  const auto record = [&](std::size_t s, std::size_t /*step*/, const Predictions& predictions) {
    for (std::size_t i = 0; i < splits[s].test.size(); ++i) {
      for (std::size_t m = 0; m < machines; ++m) {
        held_out[splits[s].test[i] * machines + m] =
            predictions.class_scores[i * set.classes.size() + model.machines[m].positive_class];
      }
    }
  };
  predict_held_out(set, {.path = {&rough, 1}, .splits = splits, .start = &whole}, pool, record);

  for (std::size_t m = 0; m < machines; ++m) {
    Machine& machine = model.machines[m];
    if (is_one_sided(machine, set)) continue;
    const auto observe = [&](const std::vector<double>& values) {
      std::vector<Observation> observations;
      for (Index row = 0; row < fold_of.size(); ++row) {
        if (fold_of[row] == kNoIndex) continue;
        observations.push_back(
            {.value = values[row * machines + m],
             .positive = std::cmp_equal(set.class_of[row], machine.positive_class),
             .weight = set.sample_weights[row]});
      }
      return observations;
    };
    // A class's only row cannot be held out.
    const bool lone = set.members[machine.positive_class].size() == 1;
    machine.sigmoid = fit_rising_sigmoid(observe(lone ? in_sample : held_out), observe(in_sample));
  }
}

}  // namespace karush
