#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernel/gram/expansion.h"

namespace karush {

/// A function f = Σ βᵢ K(zᵢ, ·), evaluated in float32 with a rigorous bound on the error.
class BoundedExpansion {
 public:
  /// Whether the kernel's values are positive and have a bounded relative error, and float32 is
  /// faster than float64 on such rows.
  static bool suits(const Encoding& encoding);

  /// As for `Expansion`. Requires that the encoding suits.
  BoundedExpansion(const EncodedRows<float>& rows, std::span<const Index> members,
                   std::span<const double> coefficients, ThreadPool& pool);

  /// sums[t] += f(rows[targets[t]]). Adds to `errors[t]` how far that may be from the true value,
  /// or from float64's: a positive number, infinity or NaN.
  void add_to(const EncodedRows<float>& rows, std::span<const Index> targets,
              std::span<double> sums, std::span<double> errors,
              const std::function<bool()>& give_up) const;

 private:
  [[nodiscard]] double relative_error(const Encoding& encoding, const EncodedRow<float>& x) const;

  /// The terms with β > 0 and the others, each with the coefficients |β| / `unit_`.
  std::vector<Expansion<float>> by_sign_;
  double size_;
  double unit_ = 0;
  double largest_squared_norm_ = 0;
};

/// Decision functions in low precision, with a rigorous bound on the error. Several threads may use
/// them at once.
class BoundedFunctions {
 public:
  virtual ~BoundedFunctions() = default;

  /// For each row in turn, adds each function's value to `values`, and to `errors` how far that may
  /// be from float64's. An error may be infinite or NaN. The rows must have the support's encoding.
  virtual void add_values(const EncodedRows<double>& rows, std::span<double> values,
                          std::span<double> errors, ThreadPool& pool) const = 0;
};

/// In 16 bits or in float32, or null if neither would pay. `support` is `vectors`, encoded.
/// `norms[j]` is at least ‖w‖, the norm of function j in feature space.
std::unique_ptr<BoundedFunctions> make_bounded_functions(const EncodedRows<double>& support,
                                                         const MatrixView& vectors,
                                                         const std::vector<FunctionGroup>& groups,
                                                         std::vector<double> norms,
                                                         ThreadPool& pool);

}  // namespace karush
