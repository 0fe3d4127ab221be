#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernel/gram/gram.h"
#include "solvers/decomposition/proposal.h"

namespace karush {

/// An active variable: one that shrinking has not removed. Each round updates its residual.
struct Active {
  double residual;
  Index variable;
  /// Its row of the Gram matrix.
  Index row;
  std::uint8_t group;
  bool can_rise;
  bool can_fall;

  [[nodiscard]] constexpr bool is_free() const { return can_rise & can_fall; }
  [[nodiscard]] constexpr bool survives(const Cutoffs& cutoffs) const {
    const bool high = residual >= cutoffs.rise_floor[group];
    const bool low = residual <= cutoffs.fall_ceiling[group];
    return (can_rise & high) | (can_fall & (can_rise | low));
  }
};

/// Sums that the caller already has, for the first `sums.size()` of these variables.
struct KnownSums {
  std::span<const Index> variables;
  std::span<const double> sums;
};

/// The active variables and their working residuals, in the memory where the rows are.
class ActiveSet {
 public:
  virtual ~ActiveSet() = default;

  /// Makes every variable active. Requires that `all[i]` is variable i.
  virtual void reset(std::vector<Active> all) = 0;
  /// The worst `count` variables of the up set and of the low set, for each equality.
  virtual Proposal scan(std::size_t count) = 0;
  /// Removes the variables beyond the cutoffs, unless they are few. Returns how many remain.
  virtual std::size_t shrink(const Cutoffs& cutoffs) = 0;
  /// In rising order.
  virtual std::vector<Index> variables() = 0;
  virtual std::vector<double> residuals(std::span<const Index> variables) = 0;
  /// Copies `can_rise` and `can_fall` from these variables, and adds their `residual`.
  virtual void update(std::span<const Active> moved) = 0;
  /// Subtracts the terms' value at each variable's row from its residual.
  virtual void subtract(Pass pass, const Terms& terms, KnownSums known) = 0;
};

/// An empty set, on the Gram matrix's device. The arguments must outlive it.
std::shared_ptr<ActiveSet> make_active_set(const Gram& gram, ThreadPool& pool);

}  // namespace karush
