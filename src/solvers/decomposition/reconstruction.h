#pragma once

#include <span>

#include "kernel/gram/gram.h"

namespace karush {

/// Decides whether a reconstruction of the gradient adds the changes to β since the last one, or
/// starts from zero, and estimates its rounding error.
class Reconstruction {
 public:
  /// A variable that is not 0, or was not at the last reconstruction.
  struct Entry {
    /// What `Plan::terms` will call its row.
    Index row;
    double beta;
    /// β at the last reconstruction.
    double previous;
    double target;
    double magnitude;
  };

  struct Plan {
    /// To be added to the outputs, which are first cleared if `from_zero`.
    Terms terms;
    bool from_zero;
    /// An estimate of the rounding error in a residual afterwards.
    double rounding;
  };

  /// `alpha_sum` is Σ |β| of what the outputs already hold.
  explicit Reconstruction(double alpha_sum = 0) : summed_(alpha_sum) {}

  Plan plan(std::span<const Entry> entries);

 private:
  /// Σ |change| over the reconstructions whose rounding is still in the outputs.
  double summed_;
};

}  // namespace karush
