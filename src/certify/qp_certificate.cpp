#include "certify/qp_certificate.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "certify/conditions.h"

namespace karush {
namespace {

// A ray counts if it is exact for data that differ in about the ninth digit, and if what it has
// left over could only matter to points a million times the size of its gain.
constexpr double kRayRounding = 1e-9;
constexpr double kRayResidual = 1e-6;

double ratio(double figure, double allowed) {
  if (!std::isfinite(figure)) return kInfinity;
  return figure == 0 ? 0 : figure / allowed;
}

/// Whether a product of the matrix with the ray is zero by those two measures.
template <class Matrix>
bool vanishes(const Vector& product, const Matrix& matrix, const Vector& ray) {
  const Vector sizes = matrix.cwiseAbs() * Vector::Constant(ray.size(), largest(ray));
  return largest(product) <= kRayResidual &&
         (product.cwiseAbs().array() <= kRayRounding * sizes.array()).all();
}

/// Scales the ray to cᵀray = −1, unless that product is not clearly negative.
bool normalise(Vector& ray, const Vector& c) {
  const double gain = -c.dot(ray);
  if (!(gain > 1e-3 * kRayRounding * c.cwiseAbs().dot(ray.cwiseAbs()))) return false;
  ray /= gain;
  return ray.allFinite();
}

Certificate ray_certificate(Status status, double objective, const KktResiduals& residuals) {
  return {.status = status,
          .kkt_violation = worst_of(residuals),
          .primal_objective = objective,
          .dual_objective = objective,
          .duality_gap = kNaN,
          .residuals = residuals};
}

}  // namespace

QpCheck check_point(const QpProblem& problem, const QpPoint& point, const QpOptions& options) {
  const auto& [x, v] = point;
  const Eigen::Index m = problem.inequalities();
  const Vector curvature = problem.P * x;
  const Vector forces = problem.M.transpose() * v;
  const Vector values = problem.M * x;
  const Vector g = values - problem.d;

  QpCheck check;
  Certificate& certificate = check.certificate;
  KktResiduals& residuals = certificate.residuals;
  residuals = {.stationarity = largest(curvature + problem.q + forces),
               .equality_feasibility = largest(g.head(problem.equalities)),
               .inequality_feasibility = largest(g.tail(m).cwiseMax(0)),
               .multiplier_sign = largest(v.tail(m).cwiseMin(0)),
               .complementarity = largest(g.tail(m).cwiseProduct(v.tail(m)))};
  const double quadratic = x.dot(curvature);
  const double linear = problem.q.dot(x);
  const double support = problem.d.dot(v);
  certificate.primal_objective = quadratic / 2 + linear;
  certificate.dual_objective = -quadratic / 2 - support;
  certificate.duality_gap = quadratic + linear + support;
  certificate.kkt_violation = worst_of(residuals);

  const auto allowed = [&](std::initializer_list<double> terms) {
    return options.tol + options.rtol * std::max(terms);
  };
  // Each row answers for its own size, so that one huge bound excuses no other row.
  for (Eigen::Index i = 0; i < g.size(); ++i) {
    const double violation = i < problem.equalities ? std::abs(g[i]) : std::max(g[i], 0.0);
    if (violation <= check.infeasibility * options.tol) continue;
    double size = std::abs(problem.d[i]);
    for (SparseRows::InnerIterator entry(problem.M, i); entry; ++entry) {
      size = std::max(size, std::abs(entry.value() * x[entry.col()]));
    }
    check.infeasibility = std::max(check.infeasibility, ratio(violation, allowed({size})));
  }
  const double force = allowed({largest(curvature), largest(problem.q), largest(forces)});
  const double objective = allowed({std::abs(quadratic), std::abs(linear), std::abs(support)});
  check.excess =
      std::max({check.infeasibility, ratio(residuals.stationarity, force),
                ratio(residuals.multiplier_sign, 0), ratio(residuals.complementarity, objective),
                ratio(std::abs(certificate.duality_gap), objective)});
  certificate.status = check.excess <= 1 ? Status::optimal : Status::not_optimal;
  return check;
}

std::optional<Certificate> check_infeasibility(const QpProblem& problem, Vector& v) {
  if (largest(v.tail(problem.inequalities()).cwiseMin(0)) != 0 || !normalise(v, problem.d))
    return {};
  const Vector forces = problem.M.transpose() * v;
  if (!vanishes(forces, problem.M.transpose(), v)) return {};
  return ray_certificate(Status::infeasible, kInfinity, {.stationarity = largest(forces)});
}

std::optional<Certificate> check_unboundedness(const QpProblem& problem, Vector& r) {
  if (!normalise(r, problem.q)) return {};
  const Vector curvature = problem.P * r;
  Vector drift = problem.M * r;
  const Eigen::Index m = problem.inequalities();
  drift.tail(m) = drift.tail(m).cwiseMax(0);
  if (!vanishes(curvature, problem.P, r) || !vanishes(drift, problem.M, r)) return {};
  return ray_certificate(Status::unbounded, -kInfinity,
                         {.stationarity = largest(curvature),
                          .equality_feasibility = largest(drift.head(problem.equalities)),
                          .inequality_feasibility = largest(drift.tail(m))});
}

}  // namespace karush
