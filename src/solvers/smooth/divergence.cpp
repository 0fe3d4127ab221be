#include "solvers/smooth/divergence.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"

namespace karush {

DivergenceTest::DivergenceTest(Linearisation start, Vector sizes, Eigen::Index bounds)
    : start_(std::move(start)), sizes_(std::move(sizes)), bounds_(bounds) {}

bool DivergenceTest::fails(const Vector& x, const Linearisation& at, const Vector& v,
                           const Vector& curvatures) const {
  constexpr double kGrowth = 1e6;
  constexpr double kShare = 1e-3;
  if (largest(x.cwiseQuotient(sizes_)) <= kGrowth) return false;
  const Vector rounding = kEpsilon<double> * x.cwiseAbs();
  const Vector lengths = x.cwiseAbs().cwiseMax(sizes_);
  const Vector slopes =
      (at.gradient + at.normals * v).cwiseAbs() + curvatures.cwiseProduct(rounding);
  // In a descent without end, growing x by its own length lowers f by about as much as f is.
  // At a minimum f may be near 0, so the first slopes give a floor.
  const double reference = std::max(-at.f, kShare * largest(start_.gradient.cwiseProduct(lengths)));
  // Where f has not fallen, constraints may have forced x out, and the slopes up with it.
  if (at.f < -std::abs(start_.f) && largest(slopes.cwiseProduct(lengths)) > kShare * reference)
    return true;
  for (Eigen::Index i = 0; i < at.c.size() - bounds_; ++i) {
    const double violation = i < at.equalities ? std::abs(at.c[i]) : at.c[i];
    const double data = std::abs(start_.c[i]) + start_.normals.col(i).cwiseAbs().dot(sizes_);
    const double noise = at.normals.col(i).cwiseAbs().dot(rounding);
    // Rounding excuses a violation, unless its multiplier is as huge as a contradiction makes it.
    const double excused = std::abs(v[i]) * violation > kShare * std::abs(at.f) ? 0 : 8 * noise;
    if (violation + noise > kShare * data || violation > data / kGrowth + excused) return true;
  }
  return false;
}

}  // namespace karush
