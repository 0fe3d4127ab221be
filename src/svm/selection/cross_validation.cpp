#include "svm/selection/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "karush/error.h"
#include "svm/model/voting.h"
#include "svm/selection/folds.h"
#include "svm/train/kernel_space.h"
#include "svm/train/restore.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

/// One split's rows, and what the machines have said of its test rows so far.
class HeldOut {
 public:
  HeldOut(const Split& split, const TrainingSet& set, const KernelSpace& space, std::size_t costs)
      : set_(set), trains_on_(set.data.rows.rows()) {
    for (const Index row : split.train) trains_on_[row] = true;
    for (const Index row : split.test) {
      if (set.sample_weights[row] == 0) continue;
      points_.push_back(space.points.point_of[row]);
      labels_.push_back(set.data.labels[row]);
      weights_.push_back(set.sample_weights[row]);
    }
    tallies_.assign(costs, std::vector<double>(points_.size() * set.members.size()));
  }

  [[nodiscard]] bool trains_on(Index row) const { return trains_on_[row]; }
  [[nodiscard]] std::span<const Index> points() const { return points_; }

  void record(std::size_t cost, const Machine& machine, std::span<const double> values) {
    const std::size_t classes = set_.classes.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (classes == 0) {
        tallies_[cost][i] = values[i];
      } else {
        ++tallies_[cost][i * classes + vote_of(machine, values[i])];
      }
    }
  }

  [[nodiscard]] double score(std::size_t cost) const {
    const std::size_t classes = set_.classes.size();
    Evaluation evaluation(set_.classes);
    if (classes == 0) {
      evaluation.add(labels_, {.labels = tallies_[cost]}, weights_);
      return evaluation.score(Metric::r2).value;
    }
    std::vector<double> predictions;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      const auto votes = std::span(tallies_[cost]).subspan(i * classes, classes);
      predictions.push_back(set_.classes[std::ranges::max_element(votes) - votes.begin()]);
    }
    evaluation.add(labels_, {.labels = predictions}, weights_);
    return evaluation.score(Metric::accuracy).value;
  }

 private:
  const TrainingSet& set_;
  std::vector<bool> trains_on_;
  std::vector<Index> points_;
  std::vector<double> labels_;
  std::vector<double> weights_;
  /// For each C and test row: the votes of each class, or a regression's value.
  std::vector<std::vector<double>> tallies_;
};

/// These models are only scored, so float32 recounts do wherever their rounding would stay well
/// within the tolerance even with every multiplier at its bound.
Pass counting_for(const Dual& dual, const Gram& gram, double tolerance) {
  double largest = 0;
  double squares = 0;
  for (const Variable& variable : dual.variables) {
    const double magnitude = gram.magnitude(variable.row);
    largest = std::max(largest, magnitude);
    squares += std::pow((variable.upper - variable.lower) * magnitude, 2);
  }
  const double rounding = kEpsilon<float> * largest * std::sqrt(squares);
  return rounding <= tolerance / 2 ? Pass::float32 : Pass::float64;
}

/// The rows of the task's own classes are in its dual, with no room to move, and have their
/// outputs.
std::vector<double> values_at(std::span<const Index> points, const Task& task,
                              const Solution& solution, const Gram& gram, Pass pass,
                              ThreadPool& pool) {
  std::unordered_map<Index, double> outputs;
  for (std::size_t i = 0; i < task.dual.variables.size(); ++i) {
    const Variable& variable = task.dual.variables[i];
    if (variable.lower == variable.upper) outputs[variable.row] = solution.point.outputs[i];
  }
  std::vector<Index> others;
  std::ranges::copy_if(points, std::back_inserter(others),
                       [&](Index point) { return !outputs.contains(point); });
  std::vector<double> sums(others.size());
  if (!others.empty()) gram.add_sums(pass, terms_of(task, solution.point.beta), others, sums, pool);
  std::vector<double> values;
  auto sum = sums.begin();
  for (const Index point : points) {
    const auto known = outputs.find(point);
    values.push_back(solution.biases[0] + (known != outputs.end() ? known->second : *sum++));
  }
  return values;
}

/// One machine's values at the test rows, for each C. Each solve starts from the last.
std::vector<std::vector<double>> follow_path(const Machine& machine, const HeldOut& split,
                                             std::span<const double> costs, const TrainingSet& set,
                                             const KernelSpace& space, SvmOptions options,
                                             ThreadPool& pool) {
  const auto kept = [&](Index row) { return split.trains_on(row); };
  std::vector<std::vector<double>> values;
  DualPoint point;
  Pass counting = Pass::float32;
  for (std::size_t c = 0; c < costs.size(); ++c) {
    options.C = costs[c];
    const std::optional<Task> task =
        keep_rows(make_task(machine, set, space.points.point_of, options), kept);
    if (!task) {  // The class that is left wins.
      const bool positive = std::ranges::any_of(set.members[machine.positive_class], kept);
      values.emplace_back(split.points().size(), positive ? 1 : -1);
      continue;
    }
    if (c > 0) follow_cost(point, task->dual, costs[c] / costs[c - 1]);
    const Pass before = std::exchange(counting, counting_for(task->dual, *space.gram, options.tol));
    if (counting != before) point.outputs.clear();
    Solution solution = solve_task(*task, *space.gram, options, point, pool, counting);
    if (pool.monitor().stopped()) throw Error("the search was stopped before it was over");
    values.push_back(values_at(split.points(), *task, solution, *space.gram, counting, pool));
    point = std::move(solution.point);
  }
  return values;
}

}  // namespace

std::vector<std::vector<double>> cross_validate(const TrainingSet& set, const SvmOptions& options,
                                                std::span<const double> costs,
                                                std::span<const Split> splits, ThreadPool& pool) {
  const KernelSpace space(set, options, pool);
  const std::vector<Machine> machines = blank_machines(set.classes.size(), options);
  std::vector<HeldOut> held_out;
  held_out.reserve(splits.size());
  for (const Split& split : splits) held_out.emplace_back(split, set, space, costs.size());

  // These models are only scored, and a score moves little with the last digits.
  SvmOptions rough = options;
  rough.tol = std::max(options.tol, std::min(50 * options.tol, 0.05));

  // Paths run side by side. Those that would leave threads idle at the end share the pool instead.
  std::mutex mutex;
  const auto run_path = [&](std::size_t path) {
    const Machine& machine = machines[path / splits.size()];
    HeldOut& split = held_out[path % splits.size()];
    const auto values = follow_path(machine, split, costs, set, space, rough, pool);
    const std::scoped_lock lock(mutex);
    for (std::size_t c = 0; c < costs.size(); ++c) split.record(c, machine, values[c]);
    pool.monitor().finish_problem();
  };
  const std::size_t paths = machines.size() * splits.size();
  const std::size_t side_by_side = paths - paths % pool.size();
  pool.run(side_by_side, run_path);
  for (std::size_t path = side_by_side; path < paths; ++path) run_path(path);

  std::vector<std::vector<double>> scores(costs.size());
  for (std::size_t c = 0; c < costs.size(); ++c) {
    for (const HeldOut& split : held_out) scores[c].push_back(split.score(c));
  }
  return scores;
}

}  // namespace karush
