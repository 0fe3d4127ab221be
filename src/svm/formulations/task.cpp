#include "svm/formulations/task.h"

#include <algorithm>
#include <iterator>

#include "base/require.h"

namespace karush {
namespace {

double total_weight(const TrainingSet& set, std::span<const Index> rows) {
  double total = 0;
  for (const Index row : rows) total += set.weight(row);
  return total;
}

/// Adds a variable that lies between 0 and `bound`, which has either sign.
void add_variable(Task& task, Index row, Index point, bool second_group, double target,
                  double bound) {
  task.rows.push_back(row);
  task.dual.variables.push_back({.row = point,
                                 .group = static_cast<std::uint8_t>(second_group),
                                 .target = target,
                                 .lower = std::min(bound, 0.0),
                                 .upper = std::max(bound, 0.0)});
}

/// C-SVC: targets y, 0 ≤ α ≤ C, Σ yα = 0.
/// ν-SVC: targets 0, 0 ≤ α ≤ 1, and each class's α sum to ν/2 of the whole weight.
Task classification(const Machine& machine, const TrainingSet& set, std::span<const Index> point_of,
                    const SvmOptions& options) {
  const std::vector<Index>& positives = set.members[machine.positive_class];
  const std::vector<Index>& negatives = set.members[machine.negative_class];
  std::vector<Index> rows;
  std::ranges::merge(positives, negatives, std::back_inserter(rows));
  const bool by_nu = options.formulation == Formulation::nu_svc;
  Task task;
  for (const Index row : rows) {
    const double y = std::cmp_equal(set.class_of[row], machine.positive_class) ? 1 : -1;
    add_variable(task, row, point_of[row], by_nu && y < 0, by_nu ? 0 : y,
                 y * set.weight(row) * (by_nu ? 1 : options.C));
  }
  if (by_nu) {
    const double lighter = std::min(total_weight(set, positives), total_weight(set, negatives));
    const double whole = total_weight(set, rows);
    require(
        options.nu * whole / 2 <= lighter * (1 + 1e-12),
        "the specified nu is infeasible: for classes {} and {} it can be at most {:.6g}, not {}",
        set.classes[std::min(machine.negative_class, machine.positive_class)],
        set.classes[std::max(machine.negative_class, machine.positive_class)], 2 * lighter / whole,
        options.nu);
    const double sum = std::min(options.nu * whole / 2, lighter);
    task.dual.groups = 2;
    task.dual.sums = {sum, -sum};
  }
  return task;
}

/// Each row has one variable that pulls the function up to y − ε, and one that pulls it down to
/// y + ε. ν-SVR has no ε, and fixes the sum of each kind at Cν/2 of the whole weight.
Task regression(const TrainingSet& set, std::span<const Index> point_of,
                const SvmOptions& options) {
  const bool by_nu = options.formulation == Formulation::nu_svr;
  const double epsilon = by_nu ? 0 : options.epsilon;
  Task task;
  for (const Index row : set.members[0]) {
    const double y = set.data.labels[row];
    const double bound = options.C * set.weight(row);
    add_variable(task, row, point_of[row], false, y - epsilon, bound);
    add_variable(task, row, point_of[row], by_nu, y + epsilon, -bound);
  }
  if (by_nu) {
    const double sum = options.C * options.nu * total_weight(set, set.members[0]) / 2;
    task.dual.groups = 2;
    task.dual.sums = {sum, -sum};
  }
  return task;
}

/// Targets 0, 0 ≤ α ≤ 1, and the α sum to ν of the whole weight.
Task one_class(const TrainingSet& set, std::span<const Index> point_of, const SvmOptions& options) {
  Task task;
  for (const Index row : set.members[0]) {
    add_variable(task, row, point_of[row], false, 0, set.weight(row));
  }
  task.dual.sums[0] = options.nu * total_weight(set, set.members[0]);
  return task;
}

std::size_t row_count(const Machine& machine, const TrainingSet& set) {
  if (machine.negative_class < 0) return set.data.rows.rows();
  return set.members[machine.positive_class].size() + set.members[machine.negative_class].size();
}

}  // namespace

std::vector<Machine> blank_machines(std::size_t class_count, const SvmOptions& options) {
  const auto classes = static_cast<std::int32_t>(class_count);
  if (classes == 0) return {Machine{}};
  if (classes == 2) return {Machine{.positive_class = 1, .negative_class = 0}};
  std::vector<Machine> machines;
  for (std::int32_t first = 0; first < classes; ++first) {
    if (options.formulation == Formulation::linear_svc) {
      machines.push_back({.positive_class = first});
      continue;
    }
    for (std::int32_t second = first + 1; second < classes; ++second) {
      machines.push_back({.positive_class = first, .negative_class = second});
    }
  }
  return machines;
}

bool is_one_sided(const Machine& machine, const TrainingSet& set) {
  const auto is_empty = [&](std::int32_t place) {
    return place >= 0 && set.members[place].empty();
  };
  return is_empty(machine.positive_class) || is_empty(machine.negative_class);
}

Task make_task(const Machine& machine, const TrainingSet& set, std::span<const Index> point_of,
               const SvmOptions& options) {
  if (!set.classes.empty()) return classification(machine, set, point_of, options);
  if (options.formulation == Formulation::one_class) return one_class(set, point_of, options);
  return regression(set, point_of, options);
}

void for_each_machine(std::span<const Machine> machines, const TrainingSet& set, ThreadPool& pool,
                      const std::function<void(std::size_t)>& work) {
  std::vector<Index> order = all_indices(machines.size());
  std::erase_if(order, [&](Index m) { return is_one_sided(machines[m], set); });
  std::ranges::stable_sort(order, std::greater{},
                           [&](Index m) { return row_count(machines[m], set); });
  double total = 0;
  double largest = 0;
  for (const Index m : order) {
    const auto rows = static_cast<double>(row_count(machines[m], set));
    total += rows * (rows + 1000);
    largest = std::max(largest, rows * (rows + 1000));
  }
  pool.monitor().expect_problems(order.size());
  const auto run = [&](std::size_t i) {
    work(order[i]);
    pool.monitor().finish_problem();
  };
  if (order.size() > 1 && 2 * largest * static_cast<double>(pool.size()) <= total) {
    return pool.run(order.size(), run);
  }
  for (std::size_t i = 0; i < order.size(); ++i) run(i);
}

}  // namespace karush
