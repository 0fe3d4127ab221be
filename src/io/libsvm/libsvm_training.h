#pragma once

// What LIBSVM's svm-train does around a fit: its defaults, its order of classes and its summary.

#include <string>

#include "io/libsvm/libsvm_reader.h"
#include "svm/model/model_data.h"

namespace karush {

/// Gives γ LIBSVM's default, and resets the options that the formulation or the kernel does not
/// use, whose values LIBSVM ignores.
SvmOptions with_libsvm_defaults(SvmOptions options, const LibsvmData& data);

/// The model with its classes in LIBSVM's order and, for a precomputed kernel, its support vectors
/// numbered by their serial numbers.
Model with_libsvm_numbering(ModelData model, const LibsvmTrainingRows& rows);

/// The lines that svm-train prints for each machine, and one for the certificate.
std::string describe_libsvm_fit(const Model& model, const LibsvmData& data);

}  // namespace karush
