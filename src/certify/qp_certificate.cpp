#include "certify/qp_certificate.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/numbers.h"
#include "certify/conditions.h"

namespace karush {
namespace {

/// Sums in twice float64's precision, each with the sum of its terms' absolute values.
class TermSums {
 public:
  explicit TermSums(Eigen::Index count) : entries_(count) {}

  /// Adds one term to each sum from `first` on.
  template <class Terms>
  void add(const Terms& terms, Eigen::Index first = 0) {
    for (Eigen::Index k = 0; k < terms.size(); ++k) entries_[first + k].add(terms[k]);
  }

  /// Adds Aᵀu for a row-major A, or Au for a symmetric one.
  template <class Matrix>
  void add_lines(const Matrix& matrix, const Vector& u) {
    for (Eigen::Index line = 0; line < u.size(); ++line) {
      const double factor = u[line];
      if (factor == 0) continue;
      for (typename Matrix::InnerIterator entry(matrix, line); entry; ++entry)
        entries_[entry.index()].add(factor, entry.value());
    }
  }

  /// Adds Mx to the sums from `first` on.
  void add_products(const SparseRows& matrix, const Vector& x, Eigen::Index first = 0) {
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      Entry row = entries_[first + i];  // A copy can stay in registers.
      for (SparseRows::InnerIterator entry(matrix, i); entry; ++entry)
        row.add(entry.value(), x[entry.col()]);
      entries_[first + i] = row;
    }
  }

  [[nodiscard]] Vector values() const {
    return Vector::NullaryExpr(std::ssize(entries_),
                               [&](Eigen::Index k) { return entries_[k].sum.value(); });
  }
  [[nodiscard]] Vector sizes() const {
    return Vector::NullaryExpr(std::ssize(entries_),
                               [&](Eigen::Index k) { return entries_[k].size; });
  }

 private:
  struct Entry {
    CompensatedSum sum;
    double size = 0;

    void add(double term) {
      sum.add(term);
      size += std::abs(term);
    }
    void add(double first, double second) { size += std::abs(sum.add_product(first, second)); }
  };

  std::vector<Entry> entries_;
};

double compensated_dot(const Vector& first, const Eigen::Ref<const Vector>& second) {
  CompensatedSum sum;
  for (Eigen::Index k = 0; k < first.size(); ++k) sum.add_product(first[k], second[k]);
  return sum.value();
}

/// An overflow in the terms would allow anything.
bool all_within(const Vector& errors, const Vector& allowed) {
  return (errors.array() <= allowed.array()).all() && allowed.allFinite();
}

/// Scales the ray to cᵀray = −1. False unless cᵀray is negative by more than rounding.
bool normalise_ray(Vector& ray, const Vector& c) {
  const double gain = -compensated_dot(c, ray);
  if (!(gain > 2 * kQpBackwardError * c.cwiseAbs().dot(ray.cwiseAbs()))) return false;
  ray /= gain;
  return true;
}

Certificate ray_certificate(Status status, double objective, const KktResiduals& residuals) {
  return {.status = status,
          .kkt_violation = worst_of(residuals),
          .primal_objective = objective,
          .dual_objective = objective,
          .duality_gap = kNaN,
          .residuals = residuals};
}

/// The largest |residual| / tolerance, where 0 / 0 is 0 and NaN is infinite.
double worst_quotient(const Vector& residuals, const Vector& tolerances) {
  const double worst =
      largest((residuals.array() == 0).select(0, residuals.array() / tolerances.array()).matrix());
  return std::isnan(worst) ? kInfinity : worst;
}

}  // namespace

QpCheck check_point(const QpProblem& problem, const QpPoint& point, const QpOptions& options) {
  const auto& [x, v] = point;
  const Eigen::Index n = problem.variables();
  const Eigen::Index m = problem.inequalities();
  TermSums sums(n + problem.rows());
  sums.add_lines(problem.P, x);
  const double quadratic = compensated_dot(x, sums.values().head(n));
  sums.add(problem.q);
  sums.add_lines(problem.M, v);
  sums.add_products(problem.M, x, n);
  sums.add(-problem.d, n);

  QpCheck check;
  check.residuals = sums.values();
  check.terms = sums.sizes();
  const auto g = check.residuals.tail(problem.rows());
  check.errors = check.residuals.cwiseAbs();
  check.errors.tail(m) =
      (v.tail(m).array() == 0).select(g.tail(m).cwiseMax(0), g.tail(m).cwiseAbs());
  const Vector tolerances = options.tol + options.rtol * check.terms.array();
  check.allowed = (kQpBackwardError * check.terms).cwiseMin(tolerances);

  Certificate& certificate = check.certificate;
  certificate.residuals = {.stationarity = largest(check.errors.head(n)),
                           .equality_feasibility = largest(g.head(problem.equalities)),
                           .inequality_feasibility = largest(g.tail(m).cwiseMax(0)),
                           .multiplier_sign = largest(v.tail(m).cwiseMin(0)),
                           .complementarity = largest(g.tail(m).cwiseProduct(v.tail(m)))};
  certificate.kkt_violation = worst_of(certificate.residuals);
  // The gap xᵀPx + qᵀx + dᵀv, in a form whose terms do not cancel.
  certificate.duality_gap = x.dot(check.residuals.head(n)) - v.dot(g);
  certificate.primal_objective = quadratic / 2 + compensated_dot(problem.q, x);
  certificate.dual_objective = certificate.primal_objective - certificate.duality_gap;

  const double gap_terms =
      x.cwiseAbs().dot(check.terms.head(n)) + v.cwiseAbs().dot(check.terms.tail(problem.rows()));
  const auto ratio = [](double error, double most) { return error == 0 ? 0 : error / most; };
  check.excess =
      std::max(ratio(std::abs(certificate.duality_gap), options.tol + options.rtol * gap_terms),
               largest(check.errors.binaryExpr(tolerances, ratio)));
  const bool passes = all_within(check.errors, check.allowed) && std::isfinite(gap_terms) &&
                      check.excess <= 1 && certificate.residuals.multiplier_sign == 0;
  certificate.status = passes ? Status::optimal : Status::not_optimal;
  return check;
}

std::optional<Certificate> check_infeasibility(const QpProblem& problem, Vector& v) {
  if (largest(v.tail(problem.inequalities()).cwiseMin(0)) != 0) return {};
  if (!normalise_ray(v, problem.d)) return {};
  TermSums sums(problem.variables());
  sums.add_lines(problem.M, v);
  const Vector errors = sums.values().cwiseAbs();
  if (!all_within(errors, kQpBackwardError * sums.sizes())) return {};
  return ray_certificate(Status::infeasible, kInfinity, {.stationarity = largest(errors)});
}

std::optional<Certificate> check_unboundedness(const QpProblem& problem, Vector& r) {
  if (!normalise_ray(r, problem.q)) return {};
  const Eigen::Index n = problem.variables();
  const Eigen::Index m = problem.inequalities();
  TermSums sums(n + problem.rows());
  sums.add_lines(problem.P, r);
  sums.add_products(problem.M, r, n);
  Vector errors = sums.values();
  errors.tail(m) = errors.tail(m).cwiseMax(0);
  if (!all_within(errors.cwiseAbs(), kQpBackwardError * sums.sizes())) return {};
  return ray_certificate(Status::unbounded, -kInfinity,
                         {.stationarity = largest(errors.head(n)),
                          .equality_feasibility = largest(errors.segment(n, problem.equalities)),
                          .inequality_feasibility = largest(errors.tail(m))});
}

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
