#include "kernel/functions/kernel.h"

#include <cmath>

#include "base/text.h"

namespace karush {

KernelTraits traits_of(KernelType type) {
  return visit_kernel(type, [](auto definition) { return definition.kTraits; });
}

std::string_view to_string(KernelType type) { return traits_of(type).name; }

KernelType parse_kernel_type(std::string_view name) {
  return parse_enum<KernelType>("kernel", names_of<KernelType>(), name);
}

void check_kernel(const Kernel& kernel) {
  require(!to_string(kernel.type).empty(), "the kernel's type is not one of `KernelType`");
  const double gamma = kernel.gamma.value_or(0);
  require(gamma >= 0 && std::isfinite(gamma), "gamma must be finite and 0 or more, not {}", gamma);
  require(kernel.degree >= 0, "degree must be 0 or more, not {}", kernel.degree);
  require(std::isfinite(kernel.coef0), "coef0 must be finite, not {}", kernel.coef0);
}

double argument_factor(const Kernel& kernel) {
  return visit_kernel(kernel.type,
                      [&](auto definition) { return definition.factor(kernel.gamma.value_or(1)); });
}

double magnitude_of(const Kernel& kernel, double argument) {
  return visit_kernel(kernel.type,
                      [&](auto definition) { return definition.magnitude(argument, kernel); });
}

bool is_positive_semidefinite(const Kernel& kernel) {
  return visit_kernel(kernel.type,
                      [&](auto definition) { return definition.is_positive_semidefinite(kernel); });
}

std::optional<SlopeBound> slope_bound(const Kernel& kernel, double distance, double typical) {
  return visit_kernel(kernel.type, [&](auto definition) -> std::optional<SlopeBound> {
    if constexpr (requires { definition.slope_bound(distance, typical, kernel); }) {
      return definition.slope_bound(distance, typical, kernel);
    }
    return std::nullopt;
  });
}

void refuse_overflow() {
  refuse(
      "the kernel's values are too large for float64; scale the features to about [-1, 1], or "
      "lower gamma or the degree");
}

}  // namespace karush
