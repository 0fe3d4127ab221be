#pragma once

#include <Eigen/Core>

#include "karush/certificate.h"
#include "problem/qp_problem.h"

namespace karush {

/// A smooth problem to first order at one point. The constraints c are h, then g.
struct Linearisation {
  double f = 0;
  Vector c;
  Eigen::Index equalities = 0;
  Vector gradient;
  /// One column for each constraint.
  Eigen::MatrixXd normals;

  [[nodiscard]] Eigen::Index inequalities() const { return c.size() - equalities; }
};

/// The five conditions, for the multipliers v of the constraints c.
Certificate certify(const Linearisation& at, const Vector& v, double tolerance);

}  // namespace karush
