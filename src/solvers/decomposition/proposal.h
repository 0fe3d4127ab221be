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
  /// The up set: variables that can rise, by falling residual.
  std::vector<Candidate> up;
  /// The low set: variables that can fall, by rising residual.
  std::vector<Candidate> low;

  [[nodiscard]] double violation() const {
    return up.empty() || low.empty() ? 0 : up[0].residual - low[0].residual;
  }
};

/// The residuals beyond which a variable at a bound is removed by shrinking.
struct Cutoffs {
  PerGroup rise_floor{kInfinity, kInfinity};
  PerGroup fall_ceiling{-kInfinity, -kInfinity};
};

struct Proposal {
  std::array<Violators, kMaxGroups> groups;
  /// At most this many variables are active, and this many are strictly inside their bounds.
  std::size_t active = 0;
  std::size_t free = 0;

  [[nodiscard]] double violation() const {
    return std::max({0.0, groups[0].violation(), groups[1].violation()});
  }

  /// Merges in another shard's proposal, adding `first` to its indices. Each list keeps `count`.
  void merge(Proposal later, Index first, std::size_t count);

  /// Drops the candidates that shrinking may remove, and returns the cutoffs that say which.
  Cutoffs trim(bool shrinking);
};

}  // namespace karush
