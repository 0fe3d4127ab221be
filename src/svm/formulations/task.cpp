#include "svm/formulations/task.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "svm/formulations/formulation.h"

namespace karush {
namespace {

void check_dataset(const Dataset& data, const SvmOptions& options) {
  const std::size_t rows = data.rows.rows();
  require(rows > 0, "there are no rows to train on");
  require(data.rows.columns() > 0, "the rows have no features");
  const bool needs_labels = traits_of(options.formulation).purpose != Purpose::novelty;
  const std::size_t most = needs_labels ? kMaxRows / rows : 1;
  require(data.targets > 0 && data.targets <= most,
          "{} on {} rows takes from 1 to {} targets, not {}", to_string(options.formulation), rows,
          most, data.targets);
  require(data.labels.size() == rows * data.targets || (data.labels.empty() && !needs_labels),
          "there are {} rows and {} labels", rows, data.labels.size());
  require(data.weights.empty() || data.weights.size() == rows, "there are {} rows and {} weights",
          rows, data.weights.size());
  for (std::size_t i = 0; i < data.labels.size(); ++i) {
    require(std::isfinite(data.labels[i]), "the label of row {} is {}", i / data.targets,
            data.labels[i]);
    require(
        data.targets == 1 || !is_classifier(options) || data.labels[i] == 0 || data.labels[i] == 1,
        "with many targets each label must be 0 or 1, and that of row {}, target {} is {}",
        i / data.targets, i % data.targets, data.labels[i]);
  }
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    require(data.weights[i] >= 0 && std::isfinite(data.weights[i]),
            "the weight of row {} is {}; a weight must be finite and not negative", i,
            data.weights[i]);
  }
  require(data.weights.empty() || std::ranges::max(data.weights) > 0,
          "every sample weight is zero; at least one must be positive");
}

std::vector<double> distinct_labels(std::span<const double> labels) {
  std::set<double> distinct;
  for (const double label : labels) {
    distinct.insert(label + 0.0);  // −0 is 0.
    require(distinct.size() <= kMaxClasses,
            "there are more than {} classes; labels that are quantities call for regression",
            kMaxClasses);
  }
  return {distinct.begin(), distinct.end()};
}

std::vector<double> weigh_classes(const TrainingSet& set, const SvmOptions& options) {
  std::vector<double> weights(set.classes.size(), 1.0);
  if (options.balance_classes) {
    std::vector<double> totals(set.classes.size());
    for (std::size_t i = 0; i < set.class_of.size(); ++i) {
      totals[set.class_of[i]] += set.sample_weights[i];
    }
    const auto present = std::ranges::count_if(totals, [](double total) { return total > 0; });
    const double mean =
        std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(present);
    for (std::size_t c = 0; c < totals.size(); ++c)
      weights[c] = totals[c] > 0 ? mean / totals[c] : 0;
  }
  for (const auto& [label, weight] : options.class_weight) {
    const auto index = std::ranges::find(set.classes, label);
    require(index != set.classes.end(), "a weight is given for class {}, and no row has that label",
            label);
    weights[index - set.classes.begin()] *= weight;
  }
  return weights;
}

std::size_t row_count(const Machine& machine, const TrainingSet& set) {
  if (machine.negative_class < 0) return set.data.rows.rows();
  return set.members[machine.positive_class].size() + set.members[machine.negative_class].size();
}

/// The sum of the sizes of each group's boxes.
PerGroup capacity_of(const Dual& dual) {
  PerGroup capacity{};
  for (const Variable& v : dual.variables) capacity[v.group] += v.upper - v.lower;
  return capacity;
}

}  // namespace

TrainingSet::TrainingSet(const Dataset& dataset, const SvmOptions& options)
    : data(dataset), sample_weights(data.weights.begin(), data.weights.end()) {
  check_options(options);
  check_dataset(data, options);
  sample_weights.resize(data.rows.rows(), 1.0);
  if (data.targets > 1) {
    split_targets(options);
  } else if (is_classifier(options)) {
    classes = distinct_labels(data.labels);
    require(classes.size() > 1, "classification needs two classes or more, and there is 1 class");
    index_labels();
    class_weights = weigh_classes(*this, options);
  }
  list_members();

  double total = 0;
  for (std::size_t t = 0; t < data.targets; ++t) {
    for (Index row = 0; row < data.rows.rows(); ++row) total += of(t).weight(row);
  }
  require(std::isfinite(total * (is_hard_margin(options) ? 1 : options.C)),
          "C times the weights is too large for float64");
  require(total > 0, "no class has rows of positive weight");
}

TrainingSet::TrainingSet(const Dataset& part, std::vector<double> all_classes,
                         std::vector<double> their_weights)
    : data(part),
      sample_weights(data.weights.begin(), data.weights.end()),
      classes(std::move(all_classes)),
      class_weights(std::move(their_weights)) {
  sample_weights.resize(data.rows.rows(), 1.0);
  if (!classes.empty()) index_labels();
  list_members();
}

void TrainingSet::split_targets(const SvmOptions& options) {
  const std::vector<double> both =
      is_classifier(options) ? std::vector{0.0, 1.0} : std::vector<double>{};
  for (std::size_t t = 0; t < data.targets; ++t) {
    const auto labels = std::make_shared<std::vector<double>>(data.rows.rows());
    for (std::size_t i = 0; i < labels->size(); ++i)
      (*labels)[i] = data.labels[i * data.targets + t];
    TrainingSet& target = targets.emplace_back(Dataset{data.rows, *labels, data.weights}, both,
                                               std::vector(both.size(), 1.0));
    target.own_labels_ = labels;
    target.of_target = text(" of target {}", t);
    target.class_weights = weigh_classes(target, options);
    target.list_members();
  }
}

TrainingSet TrainingSet::reweighted(std::span<const double> weights,
                                    const SvmOptions& options) const {
  TrainingSet part = *this;
  part.sample_weights.assign(weights.begin(), weights.end());
  for (TrainingSet& target : part.targets) target = target.reweighted(weights, options);
  if (!classes.empty()) part.class_weights = weigh_classes(part, options);
  part.list_members();
  return part;
}

void TrainingSet::index_labels() {
  class_of = mapped(data.labels, [&](double label) -> Index {
    return std::ranges::lower_bound(classes, label) - classes.begin();
  });
}

void TrainingSet::list_members() {
  members.assign(std::max<std::size_t>(classes.size(), 1), {});
  for (Index row = 0; row < data.rows.rows(); ++row) {
    if (weight(row) > 0) members[classes.empty() ? 0 : class_of[row]].push_back(row);
  }
}

Task part_of(const Task& task, std::span<const Index> variables) {
  return {.dual = {values_at(task.dual.variables, variables), task.dual.groups, task.dual.sums},
          .rows = values_at(task.rows, variables),
          .unit = task.unit};
}

Task sample_of(const Task& task, std::span<const Index> variables) {
  Task sample = part_of(task, variables);
  if (task.dual.sums[0] == 0) return sample;
  const PerGroup own = capacity_of(sample.dual);
  const PerGroup whole = capacity_of(task.dual);
  const double sum =
      std::min(task.dual.sums[0] * (own[0] + own[1]) / (whole[0] + whole[1]), own[0]);
  sample.dual.sums[0] = sum;
  if (task.dual.groups == 2) sample.dual.require_opposite_sums(std::min(sum, own[1]));
  return sample;
}

std::vector<Index> distinct_points_of(const Task& task) {
  std::vector<Index> points = mapped(task.dual.variables, &Variable::row);
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

std::vector<Index> rows_of(const Machine& machine, const TrainingSet& set) {
  std::vector<Index> rows(row_count(machine, set));
  std::ranges::merge(set.members[machine.positive_class], set.members[machine.negative_class],
                     rows.begin());
  return rows;
}

double sign_of(Index row, const Machine& machine, const TrainingSet& set) {
  return std::cmp_equal(set.class_of[row], machine.positive_class) ? 1 : -1;
}

std::vector<Machine> blank_machines(std::size_t class_count, const SvmOptions& options,
                                    std::size_t targets) {
  const auto classes = static_cast<std::int32_t>(class_count);
  if (classes == 0) return std::vector<Machine>(targets);
  if (classes == 2) return std::vector(targets, Machine{.positive_class = 1, .negative_class = 0});
  std::vector<Machine> machines;
  machines.reserve(traits_of(options.formulation).is_linear ? class_count
                                                            : class_count * (class_count - 1) / 2);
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

Task task_of_all_rows(const TrainingSet& set, std::span<const Index> point_of,
                      const SvmOptions& options) {
  Task task;
  for (const Index row : set.members[0])
    task.add(row, {.row = point_of[row]}, options.C * set.weight(row));
  return task;
}

void for_each_machine(std::span<const Machine> machines, const TrainingSet& set, ThreadPool& pool,
                      const std::function<void(std::size_t)>& work, std::size_t most_at_once) {
  std::vector<Index> order = all_indices(machines.size());
  std::erase_if(order, [&](Index m) { return is_one_sided(machines[m], set.of(m)); });
  std::vector<double> costs(machines.size());
  for (const Index m : order) {
    const auto rows = static_cast<double>(row_count(machines[m], set.of(m)));
    costs[m] = rows * (rows + 1000);
  }
  std::ranges::stable_sort(order, std::greater{}, [&](Index m) { return costs[m]; });
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  const double largest = std::ranges::max(costs);
  const auto run = [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) work(order[i]);
    pool.monitor().finish_problems(end - begin);
  };
  const auto threads = static_cast<double>(order.size() > 1 ? pool.size() : 1);
  if (2 * largest * threads >= total || 2 * static_cast<double>(most_at_once) <= threads) {
    for (std::size_t i = 0; i < order.size(); ++i) run(i, i + 1);
  } else if (most_at_once < pool.size()) {
    for (std::size_t first = 0; first < order.size(); first += most_at_once)
      pool.run(std::min(most_at_once, order.size() - first),
               [&](std::size_t i) { run(first + i, first + i + 1); });
  } else {
    // A thread takes many tiny machines at a time, so that threads seldom write side by side.
    constexpr double kRangeWork = 1e6;
    const double most = std::min(kRangeWork, total / 16 / threads) / largest;
    pool.run_ranges(order.size(), static_cast<std::size_t>(std::max(most, 1.0)), run);
  }
}

}  // namespace karush
