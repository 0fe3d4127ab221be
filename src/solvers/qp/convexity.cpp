#include "solvers/qp/convexity.h"

#include <cmath>

#include "base/require.h"
#include "solvers/qp/kkt/back_end.h"
#include "solvers/qp/settings.h"

namespace karush {
namespace {

/// Of P scaled to a unit diagonal, by a few steps of the power method from a start that is unlikely
/// to be special.
double scaled_norm(const Sparse& P, const Vector& diagonal) {
  const Vector units = (diagonal.array() > 0).select(diagonal.cwiseSqrt().cwiseInverse(), 0);
  Vector v = Vector::LinSpaced(P.rows(), 1, static_cast<double>(P.rows())).array().sin();
  for (int step = 0; step < 10; ++step)
    v = units.cwiseProduct(P * units.cwiseProduct(v.stableNormalized()));
  return std::max(v.stableNorm(), 1.0);
}

}  // namespace

bool check_convexity(const Sparse& P, ThreadPool& pool) {
  const Vector diagonal = P.diagonal();
  const Vector row_sums = P.cwiseAbs() * Vector::Ones(P.cols());
  if ((2 * diagonal.array() >= row_sums.array()).all()) return true;  // Gershgorin.
  for (Eigen::Index j = 0; j < P.cols(); ++j) {
    require(
        diagonal[j] > 0 || row_sums[j] == 0,
        "the problem is not convex: P[{0}, {0}] is {1}, and a row of P that is not all 0 needs a "
        "positive entry there",
        j, diagonal[j]);
  }

  // A shift in proportion to each diagonal entry is a shift of the scaled P's eigenvalues. An empty
  // column is removed.
  const auto factor = make_back_end(P, SparseRows(0, P.cols()));
  const auto is_definite_after = [&](double shift) {
    pool.monitor().poll();
    return factor->factorise((row_sums.array() > 0).select(shift * diagonal, kInfinity), pool) &&
           !factor->has_negative_pivot();
  };
  if (is_definite_after(kQp.curvature_rounding)) return true;
  require(
      is_definite_after(kQp.data_rounding * scaled_norm(P, diagonal)) || pool.monitor().stopped(),
      "the problem is not convex: scaled to a unit diagonal, P has an eigenvalue below -{:g} times "
      "its norm",
      kQp.data_rounding);
  return false;
}

}  // namespace karush
