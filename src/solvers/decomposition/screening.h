#pragma once

#include <span>
#include <vector>

#include "kernel/gram/gram.h"
#include "problem/dual.h"

namespace karush {

/// Reconstructs a dual's outputs in float64, but for those that cannot affect its certificate.
///
/// The free variables alone fix the bias. A variable at 0 whose residual is surely on the right
/// side of that bias adds nothing to any of the five conditions, the violation or either objective.
/// A float32 output with a rigorous error bound shows that for most rows far from the margin.
class Screening {
 public:
  /// Requires `gram.has_bounded_sums()`. The arguments must outlive this.
  Screening(const Dual& dual, const Gram& gram, ThreadPool& pool)
      : dual_(dual), gram_(gram), pool_(pool), errors_(dual.variables.size()) {}

  /// Adds the terms to the outputs, which are first cleared if `from_zero`. The point has its new
  /// β.
  void add_to_outputs(const Terms& terms, bool from_zero, DualPoint& point);

 private:
  [[nodiscard]] bool is_row_at_zero(Index variable, std::span<const double> beta) const;
  void add_exactly(const Terms& terms, std::span<const Index> variables, DualPoint& point);
  void recompute(std::span<const Index> variables, DualPoint& point);
  /// Adds float32 sums, and returns the variables that are left in doubt.
  std::vector<Index> screen(const Terms& terms, std::span<const Index> variables,
                            const PerGroup& biases, DualPoint& point);
  [[nodiscard]] bool would_pay(const Terms& terms, std::span<const Index> variables,
                               const PerGroup& biases, DualPoint& point);

  const Dual& dual_;
  const Gram& gram_;
  ThreadPool& pool_;
  /// The bound on each output's error, or 0 for an output in float64.
  std::vector<double> errors_;
};

}  // namespace karush
