#include "svm/formulations/task.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "svm/formulations/formulation.h"

namespace karush {
namespace {

std::size_t row_count(const Machine& machine, const TrainingSet& set) {
  if (machine.negative_class < 0) return set.data.rows.rows();
  return set.members[machine.positive_class].size() + set.members[machine.negative_class].size();
}

}  // namespace

std::vector<Index> rows_of(const Machine& machine, const TrainingSet& set) {
  std::vector<Index> rows;
  std::ranges::merge(set.members[machine.positive_class], set.members[machine.negative_class],
                     std::back_inserter(rows));
  return rows;
}

double sign_of(Index row, const Machine& machine, const TrainingSet& set) {
  return std::cmp_equal(set.class_of[row], machine.positive_class) ? 1 : -1;
}

std::vector<Machine> blank_machines(std::size_t class_count, const SvmOptions& options) {
  const auto classes = static_cast<std::int32_t>(class_count);
  if (classes == 0) return {Machine{}};
  if (classes == 2) return {Machine{.positive_class = 1, .negative_class = 0}};
  std::vector<Machine> machines;
  for (std::int32_t first = 0; first < classes; ++first) {
    if (traits_of(options.formulation).is_linear) {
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
  const auto is_empty = [&](std::int32_t index) {
    return index >= 0 && set.members[index].empty();
  };
  return is_empty(machine.positive_class) || is_empty(machine.negative_class);
}

Task make_task(const Machine& machine, const TrainingSet& set, std::span<const Index> point_of,
               const SvmOptions& options) {
  Task task = definition_of(options.formulation).task(machine, set, options);
  for (std::size_t i = 0; i < task.rows.size(); ++i)
    task.dual.variables[i].row = point_of[task.rows[i]];
  return task;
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
