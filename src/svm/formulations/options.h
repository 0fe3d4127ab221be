#pragma once

#include "karush/options.h"

namespace karush {

/// Throws `InputError` for a value out of range.
void check_options(const SvmOptions& options);

bool is_classifier(const SvmOptions& options);
bool is_regressor(const SvmOptions& options);
bool is_hard_margin(const SvmOptions& options);
bool is_linear_formulation(const SvmOptions& options);
/// Whether a model holds its support vectors' values, and not just their row indices.
bool keeps_rows(const SvmOptions& options);

}  // namespace karush
