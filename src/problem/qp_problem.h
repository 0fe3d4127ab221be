#pragma once

#include <Eigen/SparseCore>
#include <vector>

namespace karush {

using Vector = Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;
using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Minimise ½xᵀPx + qᵀx subject to Mx = d in the first `equalities` rows, and Mx ≤ d in the rest.
/// Bounds are rows like any other. All numbers are finite, and both matrices are compressed.
struct QpProblem {
  /// Both triangles.
  Sparse P;
  Vector q;
  SparseRows M;
  Vector d;
  Eigen::Index equalities = 0;
  /// Empty, or the diagonal E and then D of a regularised problem. Its objective also has ½xᵀEx,
  /// and row i is Mᵢx − Dᵢvᵢ, so that it can give way in proportion to its multiplier.
  Vector regularisation{};

  [[nodiscard]] Eigen::Index variables() const { return q.size(); }
  [[nodiscard]] Eigen::Index rows() const { return d.size(); }
  [[nodiscard]] Eigen::Index inequalities() const { return rows() - equalities; }
  /// Whether a row has exactly one entry.
  [[nodiscard]] bool is_bound(Eigen::Index row) const {
    return M.outerIndexPtr()[row + 1] - M.outerIndexPtr()[row] == 1;
  }
};

/// A row of M that has one entry, and that entry.
struct BoundRow {
  int row;
  int column;
  double value;
};

inline std::vector<BoundRow> find_bounds(const QpProblem& problem) {
  std::vector<BoundRow> bounds;
  for (int i = 0; i < problem.rows(); ++i) {
    if (!problem.is_bound(i)) continue;
    const SparseRows::InnerIterator entry(problem.M, i);
    bounds.push_back({.row = i, .column = entry.index(), .value = entry.value()});
  }
  return bounds;
}

/// Whether an upper bound stands for infinity, as 1e20 and more do in MPS files and modelling
/// tools. For a lower bound, pass its negative.
constexpr bool is_no_bound(double upper) { return upper >= 1e20; }

/// A point and its multipliers, with Px + q + Mᵀv = 0 at an optimum.
struct QpPoint {
  Vector x;
  Vector v;
};

/// A typical size of each variable, of each row's terms, and of the objective. In these units the
/// problem is equilibrated.
struct QpUnits {
  Vector x;
  Vector rows;
  double objective = 1;
};

/// The largest absolute value, which is 0 if there are none, and NaN if any is.
template <class Values>
double largest(const Eigen::MatrixBase<Values>& values) {
  return values.size() == 0 ? 0 : values.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace karush
