#pragma once

#include "problem/qp_problem.h"

namespace karush {

/// A problem whose rows and columns have about the same size (Ruiz, 2001). The factors are powers
/// of two, so nothing is rounded either way.
struct ScaledProblem {
  explicit ScaledProblem(const QpProblem& original);

  [[nodiscard]] QpPoint unscale(const QpPoint& point) const {
    return {.x = point.x.cwiseProduct(columns), .v = point.v.cwiseProduct(rows)};
  }

  QpProblem problem;
  /// What x and v are multiplied by on the way back.
  Vector columns;
  Vector rows;
};

}  // namespace karush
