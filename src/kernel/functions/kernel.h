#pragma once

#include "karush/kernel.h"

namespace karush {

/// Throws `InputError` for a parameter out of range.
void check_kernel(const Kernel& kernel);

bool has_gamma(const Kernel& kernel);

/// Whether the kernel is positive semi-definite on any data, which makes the dual convex.
bool is_positive_semidefinite(const Kernel& kernel);

/// Throws the `InputError` that advises scaling.
[[noreturn]] void refuse_overflow();

}  // namespace karush
