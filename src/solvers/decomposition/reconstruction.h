#pragma once

#include <span>

#include "kernel/gram/gram.h"

namespace karush {

/// Decides what each recount adds up, and knows how much rounding that leaves.
class Ledger {
 public:
  /// A variable that is not 0, or was not at the last recount.
  struct Entry {
    Index row;
    double beta;
    /// β at the last recount.
    double counted;
    double target;
    double magnitude;
  };

  struct Bill {
    /// To be added to the outputs, which are first cleared if `afresh`.
    Terms terms;
    bool afresh;
    /// About how far rounding may then have moved a residual.
    double rounding;
  };

  /// `mass` is Σ |β| of what the outputs already hold.
  explicit Ledger(double mass = 0) : mass_(mass) {}

  Bill settle(std::span<const Entry> entries);

 private:
  /// Σ |change| over the recounts whose rounding is still in the outputs.
  double mass_;
};

}  // namespace karush
