#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "problem/dual.h"

namespace karush {

struct Candidate {
  Index variable;
  double residual;
};

/// The worst violators of one equality: the very worst first, and the rest about in order.
struct Violators {
  /// Variables that can rise, by falling residual.
  std::vector<Candidate> risers;
  /// Variables that can fall, by rising residual.
  std::vector<Candidate> fallers;

  [[nodiscard]] double violation() const {
    return risers.empty() || fallers.empty() ? 0 : risers[0].residual - fallers[0].residual;
  }
};

/// The residuals beyond which a variable at a bound leaves play.
struct Cutoffs {
  PerGroup rise_floor{kInfinity, kInfinity};
  PerGroup fall_ceiling{-kInfinity, -kInfinity};
};

struct Proposal {
  std::array<Violators, kMaxGroups> groups;
  /// At most this many variables are in play, and this many are strictly inside their bounds.
  std::size_t active = 0;
  std::size_t free = 0;

  [[nodiscard]] double violation() const {
    return std::max({0.0, groups[0].violation(), groups[1].violation()});
  }

  /// Takes in the proposal of later variables, whose own numbers count from `first`, and keeps
  /// `count` of each kind.
  void merge(Proposal later, Index first, std::size_t count);

  /// Drops the candidates that may leave play, and returns the rule that says which those are.
  Cutoffs trim(bool may_retire);
};

}  // namespace karush
