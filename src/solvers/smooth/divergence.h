#pragma once

#include "certify/smooth_certificate.h"

namespace karush {

/// Where f has no lower bound, x grows until the tolerances, which grow with it, cover any
/// residual. So a point far beyond the start is also judged beside the start's data.
class DivergenceTest {
 public:
  /// `sizes` are the variables' typical ones at the start. The last `bounds` constraints are
  /// bounds.
  DivergenceTest(Linearisation start, Vector sizes, Eigen::Index bounds);

  /// Whether x has grown a millionfold, and a residual or its rounding is not small beside f's fall
  /// and the start's data. `curvatures` are the Lagrangian's.
  [[nodiscard]] bool fails(const Vector& x, const Linearisation& at, const Vector& v,
                           const Vector& curvatures) const;

 private:
  Linearisation start_;
  Vector sizes_;
  Eigen::Index bounds_;
};

}  // namespace karush
