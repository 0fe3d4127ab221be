#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "solvers/decomposition/dual_state.h"

namespace karush {

/// Picks each round's working set from the violators and the last round's free variables.
class Selector {
 public:
  /// The state must outlive it. No set has more than `largest` variables.
  Selector(DualState& state, std::size_t groups, std::size_t largest, bool shrinking);

  /// Asks the state for violators at its current point.
  const Proposal& propose();

  /// Whether the next set holds every active variable, and so can be solved to the end.
  [[nodiscard]] bool all_fit() const { return 4 * proposal_.active <= 5 * size(); }

  /// In rising order. Requires a proposal.
  [[nodiscard]] std::vector<Index> choose() const;

  /// Notes which of the chosen variables their round has left free.
  void remember_free(std::span<const Index> chosen, const WorkingSet& set);

 private:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::vector<std::span<const Candidate>> lists() const;
  [[nodiscard]] std::size_t count_within_reach(std::span<const Candidate> list) const;

  DualState& state_;
  std::size_t groups_;
  std::size_t largest_;
  bool shrinking_;
  Proposal proposal_;
  /// The last working set's free variables, the newest members first.
  std::vector<Index> kept_;
};

}  // namespace karush
