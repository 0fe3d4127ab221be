#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel/gram/gram.h"
#include "problem/dual.h"

namespace karush {

/// Reconstructs a dual's outputs in float64, but for those that cannot affect its certificate.
///
/// The free variables alone fix the bias. A variable at 0 whose residual is surely on the right
/// side of that bias adds nothing to any of the five conditions, the violation or either objective.
/// A rough output with a rigorous error bound shows that for most rows far from the margin.
class Screening {
 public:
  /// Requires `gram.has_bounded_sums()`. The arguments must outlive this.
  Screening(const Dual& dual, const Gram& gram, ThreadPool& pool)
      : dual_(dual), gram_(gram), pool_(pool), errors_(dual.variables.size()) {}

  /// Adds the terms to the outputs, which are first cleared if `from_zero`. The point has its new
  /// β.
  void add_to_outputs(const Terms& terms, bool from_zero, DualPoint& point);

  /// The point at `beta`, with little or no float64 work: rough values multiply only the small
  /// change from `known`, the last point that `add_to_outputs` made. Its `output_error` is within
  /// the allowance. Empty if the change is too large for that. It may make more of the known
  /// outputs exact.
  std::optional<DualPoint> extrapolate(DualPoint& known, std::span<const double> beta,
                                       double allowance);

 private:
  [[nodiscard]] bool is_row_at_zero(Index variable, std::span<const double> beta) const;
  [[nodiscard]] bool is_beyond_margin(Index variable, const DualPoint& point,
                                      const PerGroup& biases, double error) const;
  /// One for each of the variables.
  [[nodiscard]] BoundedSums bounded_sums(const Terms& terms,
                                         std::span<const Index> variables) const;
  void add_exactly(const Terms& terms, std::span<const Index> variables, DualPoint& point);
  void recompute(std::span<const Index> variables, DualPoint& point);
  /// Adds rough sums, and returns the variables that are left in doubt. `norm` is the terms' ‖w‖.
  std::vector<Index> screen(const Terms& terms, double norm, std::span<const Index> variables,
                            const PerGroup& biases, DualPoint& point);
  [[nodiscard]] bool would_pay(const Terms& terms, std::span<const Index> variables,
                               const PerGroup& biases, DualPoint& point);

  const Dual& dual_;
  const Gram& gram_;
  ThreadPool& pool_;
  /// The bound on each output's error, or 0 for an output in float64.
  std::vector<double> errors_;
  /// At least the last point's ‖w‖.
  double norm_ = 0;
};

}  // namespace karush
