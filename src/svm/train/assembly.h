#pragma once

// Builds a model from its tasks' solutions. The functions are called in this order.

#include "svm/formulations/task.h"
#include "svm/model/model_data.h"
#include "svm/train/solve_task.h"

namespace karush {

/// A model whose machines have nothing but their classes. Requires that γ is set.
ModelData blank_model(const TrainingSet& set, const SvmOptions& options);

/// Certifies and fills in machine m, with the task's rows as its `support` for now.
void record_machine(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram);

/// Makes each machine that has a class of no weight vote for its other class.
void record_one_sided_machines(ModelData& model, const TrainingSet& set);

/// Copies the rows that any machine uses, and has the machines refer to the copies.
void gather_support_vectors(ModelData& model, const TrainingSet& set, ThreadPool& pool);

/// Where rounding could decide whether the solution is optimal, gives its recorded machine the
/// verdict of `verify_machine`. A fit and `verify` then cannot disagree.
void confirm_status(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram, ThreadPool& pool);

}  // namespace karush
