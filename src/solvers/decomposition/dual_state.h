#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "kernel/gram/gram.h"
#include "problem/dual.h"
#include "solvers/decomposition/proposal.h"

namespace karush {

/// A small dual of its own: some variables, with all the others held still.
struct WorkingSet {
  /// Holds the variables' rows.
  const Gram* gram = nullptr;
  std::vector<Variable> variables;
  std::vector<double> beta;
  /// As they were when the set was handed over.
  std::vector<double> residuals;
  /// Empty, or how far the changes to β since then have lowered each residual.
  std::vector<double> drops{};

  [[nodiscard]] bool is_free(std::size_t i) const {
    return variables[i].lower < beta[i] && beta[i] < variables[i].upper;
  }

  /// Adds `step` to βᵢ, which lands exactly on a bound that it reaches to within rounding.
  void move(std::size_t i, double step) {
    if (step == 0) return;
    const double bound = step > 0 ? variables[i].upper : variables[i].lower;
    const double rounding = 4 * kEpsilon<double> * (std::abs(beta[i]) + std::abs(step));
    beta[i] = std::abs(bound - beta[i]) <= std::abs(step) + rounding ? bound : beta[i] + step;
  }
};

/// Whoever holds the rows, a feasible β and the residuals. The solver reaches them in no other way,
/// and begins with a recount.
class DualState {
 public:
  virtual ~DualState() = default;

  /// As for the state's `Gram`.
  [[nodiscard]] virtual bool has_float32() const = 0;
  [[nodiscard]] virtual double work_per_value() const = 0;

  /// Up to `count` risers and as many fallers for each equality. May retire variables that sit
  /// at a bound and violate nothing.
  virtual Proposal propose(std::size_t count, bool may_retire) = 0;

  /// The variables in play, in rising order.
  virtual std::vector<Index> in_play() = 0;

  /// Requires variables in play, in rising order.
  virtual WorkingSet hand_over(std::span<const Index> variables) = 0;

  /// Gives the variables the solved set's β, and updates the residuals of those in play.
  virtual void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) = 0;

  /// Puts every variable back in play, with a residual that owes nothing to float32. Returns
  /// about how far rounding may have moved one.
  virtual double recount() = 0;
};

}  // namespace karush
