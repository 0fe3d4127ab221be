#pragma once

// What LIBSVM's svm-train does around a fit: its defaults, its order of classes and its summary.

#include <string>

#include "io/libsvm/libsvm_reader.h"
#include "svm/model/model_data.h"

namespace karush {

/// Gives γ LIBSVM's default, and resets the options that the formulation or the kernel does not
/// use, whose values LIBSVM ignores.
SvmOptions with_libsvm_defaults(SvmOptions options, const LibsvmData& data);

/// A model with its classes in LIBSVM's order and, for a precomputed kernel, its support vectors
/// numbered by their serial numbers. `probability` adds LIBSVM's estimates to a regression or a
/// one-class model.
Model train_as_libsvm(const LibsvmTrainingRows& rows, const SvmOptions& options, bool probability);

/// The result lines of `svm-train -v`.
std::string cross_validate_as_libsvm(const Dataset& data, const SvmOptions& options,
                                     std::size_t folds);

/// The lines that svm-train prints for each machine, and one for the certificate.
std::string describe_libsvm_fit(const Model& model, const LibsvmData& data);

}  // namespace karush
