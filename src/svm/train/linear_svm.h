#pragma once

#include <functional>

#include "base/thread_pool.h"
#include "solvers/linear/linear_solver.h"
#include "svm/formulations/task.h"
#include "svm/model/model_data.h"

namespace karush {

// The `linear_svc` and `linear_svr` formulations.

/// Fills in the model's machines and its w, with training rows as each machine's `support`.
/// `earlier` is null, or a model of the same formulation and classes to start from.
void train_linear(ModelData& model, const TrainingSet& set, const ModelData* earlier,
                  ThreadPool& pool);

/// A machine that was solved on a cluster has no multipliers, so a solve finds some for it.
Certificate verify_linear(const ModelData& model, const TrainingSet& set, ThreadPool& pool);

// The steps of `train_linear`, which a cluster shares.

/// The columns that the rows use, if dropping the others is worth a copy. Otherwise none.
/// `find_used` may stop at the given number of them.
std::vector<Index> columns_to_keep(std::size_t columns,
                                   const std::function<std::vector<Index>(std::size_t)>& find_used);

/// Sizes the model's w for its `w_columns`. Throws `InputError` if that is too large.
void allocate_weights(ModelData& model);

/// What the machines' problems share. The references must outlive it.
class LinearProblems {
 public:
  /// The problems have only these `columns`, or all if there are none. `centres` number the columns
  /// that are kept, and replace those that the rows would get.
  LinearProblems(const TrainingSet& set, std::span<const Index> columns, const SvmOptions& options,
                 ThreadPool& pool, const Centres* centres = nullptr);

  [[nodiscard]] const RowProducts& data() const { return data_; }
  /// `m` is the machine's index, which matters if there are many targets.
  [[nodiscard]] LinearProblem of(const Machine& machine, std::size_t m = 0) const;

 private:
  [[nodiscard]] MatrixView matrix() const;

  const TrainingSet& set_;
  const SvmOptions& options_;
  /// These rows, and their costs, are given for each target.
  std::vector<std::vector<Index>> rows_;
  SparseMatrix narrow_;
  RowProducts data_;
  std::vector<std::vector<double>> costs_;
};

/// Fills in machine m and its w, but not its multipliers.
void record_linear_machine(ModelData& model, std::size_t m, const LinearSolution& solution);

}  // namespace karush
