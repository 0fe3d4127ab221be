#pragma once

// Looks up `definitions.h` for a kernel that is chosen at run time.

#include "karush/kernel.h"
#include "kernel/functions/definitions.h"

namespace karush {

KernelTraits traits_of(KernelType type);

/// Throws `InputError` for a parameter out of range.
void check_kernel(const Kernel& kernel);

inline bool has_gamma(const Kernel& kernel) { return traits_of(kernel.type).has_gamma; }

inline bool takes_overlaps(const Kernel& kernel) {
  return traits_of(kernel.type).argument == KernelArgument::l1_distance;
}

inline bool takes_distances(const Kernel& kernel) {
  return traits_of(kernel.type).argument == KernelArgument::squared_distance ||
         takes_overlaps(kernel);
}

double argument_factor(const Kernel& kernel);
double magnitude_of(const Kernel& kernel, double argument);
bool is_positive_semidefinite(const Kernel& kernel);
/// Whether its formula gives a matrix with a negative eigenvalue on some data.
inline bool is_indefinite(const Kernel& kernel) {
  return kernel.type != KernelType::precomputed && !is_positive_semidefinite(kernel);
}
/// Tightest where the argument is about `typical` in size. Empty if the kernel states none.
std::optional<SlopeBound> slope_bound(const Kernel& kernel, double distance, double typical);

/// Throws the `InputError` that advises scaling.
[[noreturn]] void refuse_overflow();

}  // namespace karush
