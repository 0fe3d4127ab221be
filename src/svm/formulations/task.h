#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/model.h"
#include "problem/dual.h"
#include "svm/formulations/training_set.h"

namespace karush {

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

/// The rows of positive weight in the machine's two classes, in rising order.
std::vector<Index> rows_of(const Machine& machine, const TrainingSet& set);

/// y: +1 for a row of the machine's positive class, and otherwise −1.
double sign_of(Index row, const Machine& machine, const TrainingSet& set);

/// A model's machines, with nothing but their classes filled in.
std::vector<Machine> blank_machines(std::size_t class_count, const SvmOptions& options);

/// Whether one of the machine's classes has no rows of positive weight.
bool is_one_sided(const Machine& machine, const TrainingSet& set);

/// The formulation's dual. `point_of` gives each training row's row of the Gram matrix.
/// Throws `InputError` if ν is infeasible.
Task make_task(const Machine& machine, const TrainingSet& set, std::span<const Index> point_of,
               const SvmOptions& options);

/// Runs `work(m)` for each machine that is not one-sided: side by side if there are enough to keep
/// the pool busy, and otherwise in turn, each with the whole pool.
void for_each_machine(std::span<const Machine> machines, const TrainingSet& set, ThreadPool& pool,
                      const std::function<void(std::size_t)>& work);

}  // namespace karush
