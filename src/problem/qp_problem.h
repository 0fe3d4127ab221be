#pragma once

#include <Eigen/SparseCore>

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
  Eigen::Index equalities = 0;

  [[nodiscard]] Eigen::Index variables() const { return q.size(); }
  [[nodiscard]] Eigen::Index rows() const { return d.size(); }
  [[nodiscard]] Eigen::Index inequalities() const { return rows() - equalities; }
};

/// Whether an upper bound stands for infinity, as 1e20 and more do in MPS files and modelling
/// tools. For a lower bound, pass its negative.
constexpr bool is_no_bound(double upper) { return upper >= 1e20; }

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
