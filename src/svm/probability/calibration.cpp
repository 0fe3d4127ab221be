#include "svm/probability/calibration.h"

#include <algorithm>
#include <cmath>

#include "svm/probability/sigmoid.h"
#include "svm/selection/folds.h"
#include "svm/train/solve_task.h"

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

}  // namespace

Sigmoid calibrate(const Task& task, const Solution& solution, std::span<const Index> fold_of,
                  const TrainingSet& set, const Gram& gram, const SvmOptions& options,
                  ThreadPool& pool) {
  if (!solution.point.complete) return {.slope = 1, .offset = 0};
  const auto decide = [&](const Solution& source, double output) {
    const Levels levels = definition_of(options.formulation).levels(source.biases, options);
    return (output + levels.bias) / (levels.scale > 0 ? levels.scale : 1);
  };
  std::vector<Observation> in_sample;
  in_sample.reserve(task.rows.size());
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    in_sample.push_back({.value = decide(solution, solution.point.outputs[i]),
                         .positive = task.dual.variables[i].upper > 0,
                         .weight = set.sample_weights[task.rows[i]]});
  }

  // A fold that holds all of a class, or that a stop cuts short, keeps the whole model's values.
  std::vector<Observation> held_out = in_sample;
  // Two parameters fitted to many values need each only roughly.
  SvmOptions rough = options;
  rough.tol = std::max(options.tol, 0.2);
  const auto [near, start] = near_the_margin(task, solution);
  for (Index fold = 0; fold < kCalibrationFolds && !pool.monitor().stopped(); ++fold) {
    const std::optional<Task> rest =
        keep_rows(near, [&](Index row) { return fold_of[row] != fold; });
    if (!rest) continue;
    const Solution without = solve_task(*rest, gram, rough, start, pool);
    if (!without.witness.empty()) continue;
    std::vector<Index> places = all_indices(task.rows.size());
    std::erase_if(places, [&](Index i) { return fold_of[task.rows[i]] != fold; });
    std::vector<Index> points = places;
    for (Index& point : points) point = task.dual.variables[point].row;
    std::vector<double> outputs(places.size());
    gram.add_sums(Pass::float64, terms_of(*rest, without.point.beta), points, outputs, pool);
    for (std::size_t k = 0; k < places.size() && !pool.monitor().stopped(); ++k) {
      held_out[places[k]].value = decide(without, outputs[k]);
    }
  }

  // With a handful of rows, leaving one out tilts the model against it, and would turn the
  // probabilities upside down.
  const Sigmoid sigmoid = fit_sigmoid(held_out);
  return sigmoid.slope > 0 ? sigmoid : fit_sigmoid(in_sample);
}

}  // namespace karush
