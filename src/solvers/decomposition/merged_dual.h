#pragma once

#include <vector>

#include "problem/dual.h"

namespace karush {

/// A dual in which variables that differ in nothing but the size of their box have become one, with
/// the sum of the boxes. Repeated rows then cost nothing, and mean exactly what a weight means.
class MergedDual {
 public:
  /// The original must outlive this.
  explicit MergedDual(const Dual& original);

  /// Its variables are in order of row.
  [[nodiscard]] const Dual& dual() const { return merged_.variables.empty() ? original_ : merged_; }

  /// An empty β or empty outputs give zeros.
  [[nodiscard]] DualPoint merge(const DualPoint& point) const;

  /// Fills each variable's first copies to their bounds, which leaves the fewest support vectors.
  [[nodiscard]] DualPoint split(const DualPoint& point) const;

 private:
  const Dual& original_;
  /// Has no variables if it would equal the original.
  Dual merged_;
  std::vector<Index> merged_of_;
};

}  // namespace karush
