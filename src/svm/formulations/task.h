#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/options.h"
#include "problem/dual.h"

namespace karush {

/// A dataset's labels and weights, checked and sorted into classes. With many targets it has no
/// classes itself, and holds a set for each target.
struct TrainingSet {
  /// Throws `InputError`.
  TrainingSet(const Dataset& data, const SvmOptions& options);
  /// A part of a training set, given the whole one's classes and their weights.
  TrainingSet(const Dataset& part, std::vector<double> all_classes,
              std::vector<double> their_weights);

  Dataset data;
  /// One for each row, as given or 1. They take the place of `data.weights`.
  std::vector<double> sample_weights;
  /// These three are empty except in a classifier. `class_of` is each row's index in `classes`.
  std::vector<double> classes;
  std::vector<double> class_weights;
  std::vector<Index> class_of;
  /// The rows of positive weight: one list for each class, or one in all.
  std::vector<std::vector<Index>> members;

  /// Empty, or the set of each of many targets.
  std::vector<TrainingSet> targets;

  /// For messages: " of target 2" in the set of one of many targets, and otherwise empty.
  std::string of_target;

  /// The set that machine m is trained on.
  [[nodiscard]] const TrainingSet& of(std::size_t m) const {
    return targets.empty() ? *this : targets[m];
  }

  /// The same rows and labels with other sample weights. It keeps the classes, of which only one
  /// may then have weight, and balances them anew if the options ask for it.
  [[nodiscard]] TrainingSet reweighted(std::span<const double> weights,
                                       const SvmOptions& options) const;

  /// The sample weight times the class weight.
  [[nodiscard]] double weight(Index row) const {
    return sample_weights[row] * (classes.empty() ? 1 : class_weights[class_of[row]]);
  }

 private:
  void index_labels();
  void list_members();
  void split_targets(const SvmOptions& options);

  /// What `data.labels` views, in the set of one of many targets.
  std::shared_ptr<const std::vector<double>> own_labels_;
};

/// The dual behind one machine.
struct Task {
  Dual dual;
  /// The training row of each variable. A regression has two neighbouring variables for each row.
  std::vector<Index> rows;
  /// The size of the decision values. Below 1, it tightens the tolerance in proportion.
  double unit = 1;

  /// Adds a variable that lies between 0 and `bound`, which has either sign.
  void add(Index row, Variable variable, double bound) {
    (bound < 0 ? variable.lower : variable.upper) = bound;
    rows.push_back(row);
    dual.variables.push_back(variable);
  }
};

/// The task with only these variables.
Task part_of(const Task& task, std::span<const Index> variables);

/// The same for a sample of them, or a fold's training rows: ν stays the same share of the weight.
Task sample_of(const Task& task, std::span<const Index> variables);

/// The task's distinct rows of the Gram matrix, in rising order.
std::vector<Index> distinct_points_of(const Task& task);

/// The rows of positive weight in the machine's two classes, in rising order.
std::vector<Index> rows_of(const Machine& machine, const TrainingSet& set);

/// y: +1 for a row of the machine's positive class, and otherwise −1.
double sign_of(Index row, const Machine& machine, const TrainingSet& set);

/// A model's machines, with nothing but their classes filled in.
std::vector<Machine> blank_machines(std::size_t class_count, const SvmOptions& options,
                                    std::size_t targets = 1);

/// Whether one of the machine's classes has no rows of positive weight.
bool is_one_sided(const Machine& machine, const TrainingSet& set);

/// The formulation's dual. `point_of` gives each training row's row of the Gram matrix.
/// Throws `InputError` if ν is infeasible.
Task make_task(const Machine& machine, const TrainingSet& set, std::span<const Index> point_of,
               const SvmOptions& options);

/// Stands for the tasks of many targets where a cache is planned: a variable up to C for each row.
Task task_of_all_rows(const TrainingSet& set, std::span<const Index> point_of,
                      const SvmOptions& options);

/// Runs `work(m)` for each machine that is not one-sided: side by side if there are enough to keep
/// the pool busy, and otherwise in turn, each with the whole pool.
void for_each_machine(std::span<const Machine> machines, const TrainingSet& set, ThreadPool& pool,
                      const std::function<void(std::size_t)>& work,
                      std::size_t most_at_once = SIZE_MAX);

}  // namespace karush
