#include "certify/smooth_certificate.h"

#include "base/numbers.h"
#include "certify/conditions.h"

namespace karush {
namespace {

/// The largest |residual| / tolerance, where 0 / 0 is 0 and NaN is infinite.
double worst_quotient(const Vector& residuals, const Vector& tolerances) {
  const double worst =
      largest((residuals.array() == 0).select(0, residuals.array() / tolerances.array()).matrix());
  return std::isnan(worst) ? kInfinity : worst;
}

}  // namespace

Vector stationarity_tolerances(const Linearisation& at, const Vector& v,
                               const SmoothTolerances& tolerances) {
  const Vector of_constraints =
      (tolerances.relative * at.normals.cwiseAbs() + tolerances.slopes.rightCols(v.size())) *
      v.cwiseAbs();
  // Huge multipliers that cancel each other would otherwise excuse any gradient of f.
  const double most =
      1e3 * tolerances.relative * largest(at.gradient.cwiseProduct(tolerances.sizes));
  return tolerances.relative * at.gradient.cwiseAbs() + tolerances.slopes.col(0) +
         of_constraints.cwiseMin(most * tolerances.sizes.cwiseInverse());
}

SmoothCheck certify(const Linearisation& at, const Vector& v, const SmoothTolerances& tolerances) {
  const Eigen::Index m = at.inequalities();
  const auto g = at.c.tail(m).array();
  const auto alpha = v.tail(m).array();
  const Vector slopes = at.gradient + at.normals * v;
  Vector violations = at.c;
  violations.tail(m) = g.max(0.0);
  // A negative multiplier, or one of an inactive constraint, must add nothing to ∂L/∂x.
  const Vector improper = (alpha < 0 || g < -tolerances.values.tail(m).array()).select(alpha, 0);
  const Vector allowed = stationarity_tolerances(at, v, tolerances);
  const double excess =
      std::max({worst_quotient(slopes, allowed), worst_quotient(violations, tolerances.values),
                worst_quotient(at.normals.rightCols(m).cwiseAbs() * improper.cwiseAbs(), allowed)});

  const KktResiduals r{.stationarity = largest(slopes),
                       .equality_feasibility = largest(violations.head(at.equalities)),
                       .inequality_feasibility = largest(violations.tail(m)),
                       .multiplier_sign = largest(alpha.min(0.0).matrix()),
                       .complementarity = largest((alpha * g).matrix())};
  return {.certificate = {.status = excess <= 1 ? Status::optimal : Status::not_optimal,
                          .convex = false,
                          .kkt_violation = worst_of(r),
                          .primal_objective = at.f,
                          .dual_objective = at.f + v.dot(at.c),
                          .duality_gap = -v.dot(at.c),
                          .residuals = r},
          .excess = excess};
}

}  // namespace karush
