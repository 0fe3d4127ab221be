#pragma once

// The points from which a solve can start.

#include <optional>
#include <vector>

#include "kernel/gram/computed_gram.h"
#include "svm/model/model_data.h"
#include "svm/train/solve_task.h"

namespace karush {

/// A machine's multipliers as a point of its dual.
struct Restored {
  std::vector<double> beta;
  /// β over the machine's coefficients, which is ν-SVC's margin ρ and otherwise 1.
  double scale = 1;
  /// False if some support vector is no variable of the task.
  bool whole = true;
};

Restored restore(const Task& task, const Machine& machine, const ModelData& model);

/// Adapts a point to a dual whose C is `ratio` times as large.
void follow_cost(DualPoint& point, const Dual& dual, double ratio);

/// Steps from `start` on one tile that holds every variable, with none of the rounds' bookkeeping.
/// The solution has its outputs in float64, and is optimal if its ending says so.
Solution find_tile_start(const Task& task, const Gram& gram, const SvmOptions& options,
                         const Plan& plan, const DualPoint& start, ThreadPool& pool);

/// A point next to the optimum of a soft margin or an ε-SVR with a linear kernel, from the linear
/// solver.
DualPoint find_linear_start(const Task& task, const LinearGram& gram, const SvmOptions& options,
                            ThreadPool& pool);

/// A start for a task with very many rows. Empty unless few of them will be support vectors.
///
/// From 0, each round updates every row until nearly all support vectors are found. Here a fit to a
/// sample of the rows shows which rows are near the margin, and the task is solved on those alone.
/// The solve that follows still checks every row.
std::optional<Solution> find_sample_start(const Task& task, const Gram& gram,
                                          const SvmOptions& options, ThreadPool& pool);

/// In rising order: the support vectors, and the variables that are nearest to becoming ones, up to
/// `count` in all.
std::vector<Index> nearest_to_margin(const Dual& dual, const Solution& solution, std::size_t count);

}  // namespace karush
