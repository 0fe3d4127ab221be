#include "kernel/functions/kernel.h"

#include <array>
#include <cmath>

#include "base/enum_names.h"
#include "base/require.h"

namespace karush {
namespace {

constexpr std::array<std::string_view, 5> kKernelNames{"linear", "rbf", "poly", "sigmoid",
                                                       "precomputed"};

}  // namespace

std::string_view to_string(KernelType type) {
  return kKernelNames.at(static_cast<std::size_t>(type));
}

KernelType parse_kernel_type(std::string_view name) {
  return parse_enum<KernelType>("kernel", kKernelNames, name);
}

void check_kernel(const Kernel& kernel) {
  const double gamma = kernel.gamma.value_or(0);
  require(gamma >= 0 && std::isfinite(gamma), "gamma must be finite and 0 or more, not {}", gamma);
  require(kernel.degree >= 0, "degree must be 0 or more, not {}", kernel.degree);
  require(std::isfinite(kernel.coef0), "coef0 must be finite, not {}", kernel.coef0);
}

bool has_gamma(const Kernel& kernel) {
  return kernel.type != KernelType::linear && kernel.type != KernelType::precomputed;
}

bool is_positive_semidefinite(const Kernel& kernel) {
  if (kernel.type == KernelType::poly) return kernel.coef0 >= 0 || kernel.degree <= 1;
  return kernel.type == KernelType::linear || kernel.type == KernelType::rbf;
}

void refuse_overflow() {
  refuse(
      "the kernel's values are too large for float64; scale the features to about [-1, 1], or "
      "lower gamma or the degree");
}

}  // namespace karush
