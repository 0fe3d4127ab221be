#pragma once

#include "svm/model/model_data.h"

namespace karush {

/// The model for a program that sums over support vectors, as LIBSVM and scikit-learn do. With a
/// linear kernel that sum can lose all its digits, if the columns lie far from 0 or C is large.
/// Such a model, and any of a linear formulation, gets its w as each machine's only support vector.
/// Requires that no machine is of one class against the rest.
ModelData portable_form(const Model& model);

}  // namespace karush
