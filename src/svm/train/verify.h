#pragma once

#include "svm/model/model_data.h"
#include "svm/train/solution.h"

namespace karush {

/// Recomputes a kernel machine's certificate from the data and what the model stores.
Certificate verify_machine(const ModelData& model, std::size_t m, const Task& task,
                           const Gram& gram, ThreadPool& pool);

/// Where rounding could decide whether the solution is optimal, gives its recorded machine the
/// verdict of `verify_machine`. A fit and `verify` then cannot disagree.
void confirm_status(ModelData& model, std::size_t m, const Task& task, const Solution& solution,
                    const Gram& gram, ThreadPool& pool);

}  // namespace karush
