#pragma once

#include <Eigen/SparseCore>

#include "base/place.h"

namespace karush {

using Vector = Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;
using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Minimise ½xᵀPx + qᵀx subject to Mx = d in the first `equalities` rows, and Mx ≤ d in the rest.
/// Bounds are rows like any other. All numbers are finite.
struct QpProblem {
  /// Both triangles.
  Sparse P;
  Vector q;
  SparseRows M;
  Vector d;
  Place equalities = 0;

  [[nodiscard]] Place variables() const { return q.size(); }
  [[nodiscard]] Place rows() const { return d.size(); }
  [[nodiscard]] Place inequalities() const { return rows() - equalities; }
};

/// A point and its multipliers, with Px + q + Mᵀv = 0 at an optimum.
struct QpPoint {
  Vector x;
  Vector v;
};

/// The largest absolute value, which is 0 if there are none, and NaN if any is.
template <class Values>
double largest(const Eigen::MatrixBase<Values>& values) {
  return values.size() == 0 ? 0 : values.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace karush
