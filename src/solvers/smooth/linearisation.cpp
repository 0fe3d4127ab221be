#include "solvers/smooth/linearisation.h"

#include <numeric>

#include "base/require.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/row_builder.h"

namespace karush {
namespace {

auto as_vector(const std::vector<double>& values) {
  return Vector::Map(values.data(), values.size());
}

/// Minimises ‖W(∇f + normals · v)‖² + Σ (αg)² over the multipliers of the given constraints, for
/// the diagonal weights W. The first term's residual is a variable of its own, so that the normals
/// are not squared. The QP has ∇f and each normal scaled to a largest entry of 1.
Vector fit_multipliers(const Linearisation& at, const std::vector<Eigen::Index>& used,
                       const Vector& weights, ThreadPool& pool) {
  const Eigen::Index n = at.gradient.size();
  const auto count = std::ssize(used);
  const Vector gradient = weights.cwiseProduct(at.gradient);
  const Eigen::MatrixXd normals = weights.asDiagonal() * at.normals(Eigen::all, used);
  const double unit = largest(gradient);
  Vector v = Vector::Zero(at.c.size());
  if (unit == 0 || count == 0) return v;
  Vector norms = normals.cwiseAbs().colwise().maxCoeff();
  norms = (norms.array() > 0).select(norms, 1);

  Vector curvatures = Vector::Ones(count + n);
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    for (Eigen::Index k = 0; k < count; ++k) {
      if (normals(j, k) != 0) rows.add(k, normals(j, k) / norms[k]);
    }
    rows.add_bound(count + j, -1, -gradient[j] / unit);
  }
  for (Eigen::Index k = 0; k < count; ++k) {
    const bool inequality = used[k] >= at.equalities;
    curvatures[k] = inequality ? std::min(std::pow(at.c[used[k]] / norms[k], 2), 1e100) : 0;
    if (inequality) rows.add_bound(k, -1, 0);
  }
  const QpProblem problem =
      rows.finish(Sparse(curvatures.asDiagonal()), Vector::Zero(count + n), n);
  const QpPoint point = rough_optimum(problem, pool);
  v(used) = unit * point.x.head(count).cwiseQuotient(norms);
  v.tail(at.inequalities()) = v.tail(at.inequalities()).cwiseMax(0);
  return v;
}

/// Sets to 0 each multiplier that is within the tolerance of every slope of f that it adds to. As
/// the only term of another variable's ∂L/∂x, such noise would never count as 0.
Vector without_tiny_multipliers(const Linearisation& at, Vector v,
                                const SmoothTolerances& tolerances) {
  const Eigen::ArrayXd allowed = stationarity_tolerances(at, Vector::Zero(v.size()), tolerances);
  for (Eigen::Index i = 0; i < v.size(); ++i) {
    if ((allowed == 0 || (v[i] * at.normals.col(i)).array().abs() <= allowed).all()) v[i] = 0;
  }
  return v;
}

/// The tolerances for values and gradients alone, which show neither the variables' sizes nor any
/// curvature. The variables are taken to be of size 1, and the absolute `tol` caps what that
/// assumption can allow.
SmoothTolerances tolerances_without_sizes(const Linearisation& at, double tol) {
  const Eigen::Index n = at.gradient.size();
  const Vector norms = at.normals.cwiseAbs().colwise().sum();
  const double rounding = std::min(tol, 1e-13);
  SmoothTolerances allowed{.relative = tol,
                           .slopes = Eigen::MatrixXd::Zero(n, 1 + at.c.size()),
                           .values = (tol * norms.cwiseMin(1)).cwiseMax(rounding * norms),
                           .sizes = Vector::Ones(n)};
  const double objective = std::max(std::abs(at.f), largest(at.gradient));
  allowed.slopes.col(0).setConstant(tol * std::min(1.0, 1e-3 * objective));
  // A gradient alone has nothing to be small beside, so f is taken to be of ordinary size too.
  if (at.f == 0 && at.c.size() == 0) allowed.slopes.setConstant(1e-4 * tol);
  return allowed;
}

}  // namespace

Vector stack(const Values& values) {
  Vector all(1 + values.h.size() + values.g.size());
  all << values.f, as_vector(values.h), as_vector(values.g);
  return all;
}

Linearisation linearise(const Values& values, const Gradients& gradients) {
  const std::size_t n = gradients.f.size();
  require(n > 0, "the gradient of f is empty");
  const auto check = [&](char name, const std::vector<double>& at,
                         const std::vector<double>& slopes, std::size_t count) {
    require(slopes.size() == count * n,
            "the gradients of {} have {} entries, and {} functions of {} variables need {}", name,
            slopes.size(), count, n, count * n);
    require(as_vector(at).allFinite(), "a value of {} is not finite", name);
    require(as_vector(slopes).allFinite(), "a gradient of {} is not finite", name);
  };
  check('f', {values.f}, gradients.f, 1);
  check('g', values.g, gradients.g, values.g.size());
  check('h', values.h, gradients.h, values.h.size());

  const Vector all = stack(values);
  Linearisation at{.f = values.f,
                   .c = all.tail(all.size() - 1),
                   .equalities = std::ssize(values.h),
                   .gradient = as_vector(gradients.f),
                   .normals = Eigen::MatrixXd(n, all.size() - 1)};
  std::ranges::copy(gradients.g, std::ranges::copy(gradients.h, at.normals.data()).out);
  return at;
}

Vector best_multipliers(const Linearisation& at, const SmoothTolerances& tolerances,
                        ThreadPool& pool) {
  // The active constraints alone come first, so that the others' multipliers are exactly zero.
  std::vector<Eigen::Index> all(at.c.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Eigen::Index> active = all;
  std::erase_if(active, [&](Eigen::Index i) {
    return i >= at.equalities && at.c[i] < -tolerances.values[i];
  });
  const Vector ones = Vector::Ones(at.gradient.size());
  Vector plain = fit_multipliers(at, active, ones, pool);
  const SmoothCheck check = certify(at, plain, tolerances);
  if (check.excess <= 1) return plain;
  if (Vector v = without_tiny_multipliers(at, plain, tolerances);
      certify(at, v, tolerances).excess <= 1)
    return v;

  // Least squares neglects a variable whose terms are small, unless each has its own weight.
  Vector v = plain;
  for (int round = 0; round < 2; ++round) {
    const Vector allowed = stationarity_tolerances(at, v, tolerances);
    const Vector weights = (allowed.array() > 0).select(allowed.cwiseInverse(), 0);
    if (!weights.allFinite()) break;
    v = fit_multipliers(at, active, weights, pool);
    if (certify(at, v, tolerances).excess <= 1) return v;
  }
  if (active == all) return plain;
  Vector wider = fit_multipliers(at, all, ones, pool);
  const double violation = certify(at, wider, tolerances).certificate.kkt_violation;
  return violation < check.certificate.kkt_violation ? wider : plain;
}

KktReport make_report(const Linearisation& at, const Vector& v, Eigen::Index inequalities,
                      const SmoothTolerances& tolerances) {
  const auto first = v.begin() + at.equalities;
  KktReport report{
      .multipliers = {.alpha = {first, first + inequalities}, .beta = {v.begin(), first}},
      .active = {},
      .certificate = certify(at, v, tolerances).certificate};
  for (Index i = 0; i < inequalities; ++i) {
    if (at.c[at.equalities + i] >= -tolerances.values[at.equalities + i])
      report.active.push_back(i);
  }
  return report;
}

KktReport check_kkt(const Values& values, const Gradients& gradients,
                    const std::optional<Multipliers>& multipliers, double tol) {
  require(tol >= 0, "tol must be 0 or more, not {}", tol);
  const Linearisation at = linearise(values, gradients);
  const SmoothTolerances tolerances = tolerances_without_sizes(at, tol);
  if (!multipliers) {
    const Control control;
    ThreadPool pool(control);
    return make_report(at, best_multipliers(at, tolerances, pool), at.inequalities(), tolerances);
  }
  const auto& [alpha, beta] = *multipliers;
  require(alpha.size() == values.g.size(), "alpha has {} entries, and g has {}", alpha.size(),
          values.g.size());
  require(beta.size() == values.h.size(), "beta has {} entries, and h has {}", beta.size(),
          values.h.size());
  Vector v(at.c.size());
  v << as_vector(beta), as_vector(alpha);
  require(v.allFinite(), "a multiplier is not finite");
  return make_report(at, v, at.inequalities(), tolerances);
}

}  // namespace karush
