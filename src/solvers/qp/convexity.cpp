#include "solvers/qp/convexity.h"

#include <cmath>

#include "base/require.h"
#include "solvers/qp/kkt/back_end.h"

namespace karush {
namespace {

/// A few steps of the power method, from a start that is unlikely to be special.
double estimate_norm(const Sparse& P) {
  Vector v = Vector::LinSpaced(P.rows(), 1, static_cast<double>(P.rows())).array().sin();
  for (int step = 0; step < 10; ++step) v = P * v.stableNormalized();
  return std::max(v.stableNorm(), largest(P.coeffs().matrix()));
}

}  // namespace

bool check_convexity(const Sparse& P, ThreadPool& pool) {
  const Vector diagonal = P.diagonal();
  const Vector row_sums = P.cwiseAbs() * Vector::Ones(P.cols());
  if ((2 * diagonal.array() >= row_sums.array()).all()) return true;  // Gershgorin.

  const auto factor = make_back_end(P, SparseRows(0, P.cols()));
  const auto is_definite_after = [&](const Vector& shifts) {
    pool.monitor().poll();
    return factor->factorise(shifts, pool) && !factor->has_negative_pivot();
  };
  // Each shift follows its own diagonal entry, so that the variables' units do not matter. An empty
  // column is removed.
  if (is_definite_after((row_sums.array() > 0).select(1e-11 * diagonal, kInfinity))) return true;
  const double norm = estimate_norm(P);
  require(is_definite_after(Vector::Constant(P.cols(), 1e-5 * norm)) || pool.monitor().stopped(),
          "the problem is not convex: P has an eigenvalue below -1e-5 times its norm, {:.3g}",
          norm);
  return false;
}

}  // namespace karush
