#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace karush {

enum class KernelType : std::uint8_t {
  linear,       ///< x·z
  rbf,          ///< exp(−γ‖x − z‖²)
  poly,         ///< (γ x·z + coef0)^degree
  sigmoid,      ///< tanh(γ x·z + coef0)
  precomputed,  ///< column j of a row holds its kernel value with training row j
  tanimoto,     ///< x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two rows of zeros
  laplacian,    ///< exp(−γ‖x − z‖₁)
};

struct Kernel {
  KernelType type = KernelType::rbf;
  /// If unset, training takes 1 / (columns × the variance of all the values). For `laplacian`,
  /// their standard deviation takes the variance's place.
  std::optional<double> gamma{};
  int degree = 3;
  double coef0 = 0;
};

/// The enumerator's name.
std::string_view to_string(KernelType type);

/// The reverse of `to_string`. Throws `InputError` for any other name.
KernelType parse_kernel_type(std::string_view name);

}  // namespace karush
