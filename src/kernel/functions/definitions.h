#pragma once

// Every kernel, defined once. Each is a function k(t) of one number, its `KernelArgument`, and has
// these members:
//
//   kTraits                    its name, which argument it takes, and its parameters
//   factor                     the factor in t
//   value                      k(t), written with `Math`'s exp2, tanh, power and sqrt, so that the
//                              vectorised loops and the GPU compile the same formula
//   magnitude                  s(x), given |factor| · ‖x‖², such that K(x, z) and its rounding
//                              error in units of ε are at most about s(x) · s(z)
//   is_positive_semidefinite   whether it is so on any data, which makes the dual convex
//   slope_bound                optional: bounds the error of low precision, for fits and labels

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "karush/kernel.h"

namespace karush {

enum class KernelArgument : std::uint8_t {
  product,           ///< factor · x·z
  squared_distance,  ///< factor · (‖x‖² + ‖z‖² − 2x·z)
  /// factor · ‖x − z‖₁. That has the same form, if `overlap` takes the place of multiplication: x·z
  /// then stands for Σ overlap(xⱼ, zⱼ), and ‖x‖² for ‖x‖₁.
  l1_distance,
  similarity,  ///< x·z / (‖x‖² + ‖z‖² − x·z), which is the same in any unit
};

/// The lesser of |x| and |z| if their signs agree, and otherwise 0: (|x| + |z| − |x − z|) / 2.
template <class Real>
constexpr Real overlap(Real x, Real z) {
  return std::max(std::min(x, z), Real{0}) - std::min(std::max(x, z), Real{0});
}

struct KernelTraits {
  std::string_view name;
  KernelArgument argument = KernelArgument::product;
  bool has_gamma = false;
  bool has_degree = false;
  bool has_coef0 = false;
  /// Whether its matrix is positive definite on any distinct rows, for γ > 0.
  bool is_strictly_definite = false;
  /// For a distance: the |factor| · ‖x‖² above which ‖x‖² + ‖z‖² − 2x·z would lose too many
  /// digits, so that differences are taken instead.
  double cancellation_limit = 0;
};

/// What a formula reads, in the precision that it runs in.
template <class Real>
struct KernelParameters {
  KernelType type;
  Real factor;
  Real coef0;
  int degree;
};

/// |k′(s)| ≤ relative · |k(t)| + absolute, for all s within a given distance of t.
struct SlopeBound {
  double relative = 0;
  double absolute = 0;
};

struct LinearKernel {
  static constexpr KernelTraits kTraits{.name = "linear"};
  static double factor(double /*gamma*/) { return 1; }
  template <class Math>
  static constexpr auto value(typename Math::Number t, const auto& /*parameters*/) {
    return t;
  }
  static double magnitude(double t, const Kernel& /*kernel*/) { return std::sqrt(t); }
  static bool is_positive_semidefinite(const Kernel& /*kernel*/) { return true; }
};

/// exp(−γ · distance), as a power of 2. It is a product over the columns.
struct ExponentialKernel {
  static double factor(double gamma) { return -gamma * std::numbers::log2e; }
  template <class Math>
  static constexpr auto value(typename Math::Number t, const auto& /*parameters*/) {
    return Math::exp2(t);
  }
  static double magnitude(double t, const Kernel& /*kernel*/) {
    return std::sqrt(1 + t * std::numbers::ln2);  // ‖x‖² + ‖z‖² − 2x·z rounds as its terms do.
  }
  static bool is_positive_semidefinite(const Kernel& /*kernel*/) { return true; }
};

/// exp(−γ‖x − z‖²).
struct RbfKernel : ExponentialKernel {
  static constexpr KernelTraits kTraits{.name = "rbf",
                                        .argument = KernelArgument::squared_distance,
                                        .has_gamma = true,
                                        .is_strictly_definite = true,
                                        .cancellation_limit = 4096 * std::numbers::log2e};
  static SlopeBound slope_bound(double distance, double /*typical*/, const Kernel& /*kernel*/) {
    return {.relative = std::numbers::ln2 * std::exp2(distance)};
  }
};

/// exp(−γ‖x − z‖₁).
struct LaplacianKernel : ExponentialKernel {
  static constexpr KernelTraits kTraits{
      .name = "laplacian",
      .argument = KernelArgument::l1_distance,
      .has_gamma = true,
      .is_strictly_definite = true,
      .cancellation_limit = RbfKernel::kTraits.cancellation_limit};
};

/// It is positive semi-definite on all real rows (Tripp and others, 2023).
struct TanimotoKernel : LinearKernel {
  static constexpr KernelTraits kTraits{.name = "tanimoto", .argument = KernelArgument::similarity};
  static double magnitude(double /*t*/, const Kernel& /*kernel*/) { return 1; }
};

/// (γ x·z + coef0)^degree.
struct PolynomialKernel {
  static constexpr KernelTraits kTraits{
      .name = "poly", .has_gamma = true, .has_degree = true, .has_coef0 = true};
  static double factor(double gamma) { return gamma; }
  template <class Math>
  static constexpr auto value(typename Math::Number t, const auto& parameters) {
    return Math::power(t + parameters.coef0, parameters.degree);
  }
  static double magnitude(double t, const Kernel& kernel) {
    return std::pow(t + std::abs(kernel.coef0), kernel.degree / 2.0);
  }
  /// With y = |t + coef0|, |k′(s)| ≤ p·(y + distance)ᵖ⁻¹. For any a > 0, that is at most
  /// p·(a + distance)ᵖ⁻¹ where y ≤ a, and (y/a)ᵖ times as much where y > a.
  static SlopeBound slope_bound(double distance, double typical, const Kernel& kernel) {
    const double a = std::max(typical, std::abs(kernel.coef0));
    const double at_a = kernel.degree * std::pow(a + distance, kernel.degree - 1);
    return {.relative = at_a / std::pow(a, kernel.degree), .absolute = at_a};
  }
  static bool is_positive_semidefinite(const Kernel& kernel) {
    return kernel.coef0 >= 0 || kernel.degree <= 1;
  }
};

/// tanh(γ x·z + coef0).
struct SigmoidKernel {
  static constexpr KernelTraits kTraits{.name = "sigmoid", .has_gamma = true, .has_coef0 = true};
  static double factor(double gamma) { return gamma; }
  template <class Math>
  static constexpr auto value(typename Math::Number t, const auto& parameters) {
    return Math::tanh(t + parameters.coef0);
  }
  /// Where the terms of a large x·z cancel, their rounding error passes through tanh undiminished.
  static double magnitude(double t, const Kernel& kernel) {
    return std::sqrt(std::min(1.0, t + std::abs(kernel.coef0)) + t / 64);
  }
  static bool is_positive_semidefinite(const Kernel& /*kernel*/) { return false; }
};

/// The user gives the values themselves, and `StoredGram` reads them.
struct PrecomputedKernel : LinearKernel {
  static constexpr KernelTraits kTraits{.name = "precomputed"};
  static bool is_positive_semidefinite(const Kernel& /*kernel*/) { return false; }
};

/// Calls `visit` with the type's definition. An invalid `type` gives an empty result.
template <class Visit>
constexpr auto visit_kernel(KernelType type, const Visit& visit) {
  switch (type) {
    case KernelType::linear:
      return visit(LinearKernel{});
    case KernelType::rbf:
      return visit(RbfKernel{});
    case KernelType::poly:
      return visit(PolynomialKernel{});
    case KernelType::sigmoid:
      return visit(SigmoidKernel{});
    case KernelType::precomputed:
      return visit(PrecomputedKernel{});
    case KernelType::tanimoto:
      return visit(TanimotoKernel{});
    case KernelType::laplacian:
      return visit(LaplacianKernel{});
  }
  return decltype(visit(LinearKernel{}))();
}

/// The functions that formulas are written with, for one number at a time.
template <class Real>
struct ScalarMath {
  using Number = Real;
  // An x on the wrong side of 0 is a rounding error.
  static constexpr Real exp2(Real x) { return std::exp2(x > 0 ? 0 : x); }
  static constexpr Real tanh(Real x) { return std::tanh(x); }
  static constexpr Real power(Real x, int degree) { return std::pow(x, static_cast<Real>(degree)); }
  static constexpr Real sqrt(Real x) { return std::sqrt(x < 0 ? 0 : x); }
};

/// K(x, z), given x·z and `norms` = factor · (‖x‖² + ‖z‖²).
template <class Definition, class Math, class Number = typename Math::Number>
constexpr Number value_from(Number product, Number norms, const auto& kernel) {
  Number t = kernel.factor * product;
  if constexpr (Definition::kTraits.argument == KernelArgument::similarity) {
    t = norms - t <= 0 ? Number{} + 1 : t / (norms - t);
  } else if constexpr (Definition::kTraits.argument != KernelArgument::product) {
    t = -2 * kernel.factor * product + norms;
  }
  return Definition::template value<Math>(t, kernel);
}

/// k(t).
template <class Real>
constexpr Real kernel_value(const KernelParameters<Real>& kernel, Real t) {
  return visit_kernel(kernel.type, [&]<class Definition>(Definition /*definition*/) {
    return Definition::template value<ScalarMath<Real>>(t, kernel);
  });
}

}  // namespace karush
