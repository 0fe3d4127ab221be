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

/// What the scans read of a variable in play.
struct Active {
  double residual;
  Index variable;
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

/// The value of some terms at the first `sums.size()` of these variables, which may save work.
struct KnownSums {
  std::span<const Index> variables;
  std::span<const double> sums;
};

/// The variables in play and their working residuals, in the memory where the rows are.
class ActiveSet {
 public:
  virtual ~ActiveSet() = default;

  /// Puts every variable in play. Requires that `all[i]` is variable i.
  virtual void reset(std::vector<Active> all) = 0;
  /// Up to `count` risers and as many fallers for each equality.
  virtual Proposal scan(std::size_t count) = 0;
  /// Returns how many stay in play, which may be all if few could leave.
  virtual std::size_t retire(const Cutoffs& cutoffs) = 0;
  /// In rising order.
  virtual std::vector<Index> variables() = 0;
  virtual std::vector<double> residuals(std::span<const Index> variables) = 0;
  /// Takes over which way these variables can move, and nothing else.
  virtual void set_freedom(std::span<const Active> moved) = 0;
  /// Takes the terms' value at each variable's row from its residual.
  virtual void subtract(Pass pass, const Terms& terms, KnownSums known) = 0;
};

/// A Gram matrix whose rows are outside main memory is also one of these.
class ActiveSetKeeper {
 public:
  virtual ~ActiveSetKeeper() = default;
  [[nodiscard]] virtual std::unique_ptr<ActiveSet> make_active_set(ThreadPool& pool) const = 0;
};

/// An empty set beside the Gram matrix's rows. The arguments must outlive it.
std::unique_ptr<ActiveSet> make_active_set(const Gram& gram, ThreadPool& pool);

}  // namespace karush
