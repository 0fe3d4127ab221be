#pragma once

#include "base/thread_pool.h"
#include "svm/formulations/task.h"
#include "svm/model/model_data.h"

namespace karush {

// The `linear_svc` and `linear_svr` formulations.

/// Fills in the model's machines and its w, with training rows as each machine's `support`.
/// `earlier` is null, or a model of the same formulation and classes to start from.
void train_linear(ModelData& model, const TrainingSet& set, const ModelData* earlier,
                  ThreadPool& pool);

Certificate verify_linear(const ModelData& model, const TrainingSet& set, ThreadPool& pool);

}  // namespace karush
