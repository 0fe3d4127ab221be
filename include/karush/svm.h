#pragma once

#include "karush/certificate.h"
#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/options.h"

namespace karush {

/// Solves the SVM's dual. The model's certificate says how that ended; a fit that was stopped still
/// returns its model. Labels may be empty for `one_class`.
///
/// Throws `InputError` for bad data or options, and `NotSeparableError` for a hard margin that
/// does not exist.
Model train(const Dataset& data, const SvmOptions& options = {}, const Control& control = {});

/// Like `train`, starting from an earlier model's multipliers. That is faster after a change of C,
/// a stopped fit or added rows, and reaches the same optimum whatever has changed.
Model retrain(const Model& start, const Dataset& data, const SvmOptions& options = {},
              const Control& control = {});

/// Recomputes the certificate from the data and the model alone. By the model's own tolerance, the
/// status is `optimal`, `not_optimal`, or `precision_limit` where rounding could decide.
///
/// Throws `InputError` if the model's classes or support vectors are not the data's.
Certificate verify(const Model& model, const Dataset& data, const Control& control = {});

/// The largest C at which `linear_svc` with the L1 penalty has w = 0. It reads the options' class
/// weights and `fit_intercept`. Throws `InputError` if w is 0 at any C.
double l1_min_c(const Dataset& data, SvmOptions options = {});

}  // namespace karush
