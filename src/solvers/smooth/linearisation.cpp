#include "solvers/smooth/linearisation.h"

#include "base/require.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/row_builder.h"

namespace karush {
namespace {

auto as_vector(const std::vector<double>& values) {
  return Vector::Map(values.data(), values.size());
}

/// Minimises ‖∇f + normals · v‖² + Σ (αg)² over the multipliers of the given constraints. The first
/// term's residual is a variable of its own, so that the normals are not squared.
Vector fit_multipliers(const Linearisation& at, const std::vector<Eigen::Index>& used,
                       ThreadPool& pool) {
  const Eigen::Index n = at.gradient.size();
  const auto count = std::ssize(used);
  Vector curvatures = Vector::Ones(count + n);
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    for (Eigen::Index k = 0; k < count; ++k) {
      if (at.normals(j, used[k]) != 0) rows.add(k, at.normals(j, used[k]));
    }
    rows.add_bound(count + j, -1, -at.gradient[j]);
  }
  for (Eigen::Index k = 0; k < count; ++k) {
    const bool inequality = used[k] >= at.equalities;
    curvatures[k] = inequality ? at.c[used[k]] * at.c[used[k]] : 0;
    if (inequality) rows.add_bound(k, -1, 0);
  }
  const QpProblem problem =
      rows.finish(Sparse(curvatures.asDiagonal()), Vector::Zero(count + n), n);
  Vector v = Vector::Zero(at.c.size());
  v(used) = search_optimum(problem, {.tol = 1e-18, .rtol = 1e-12}, pool).x.head(count);
  v.tail(at.inequalities()) = v.tail(at.inequalities()).cwiseMax(0);
  return v;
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

Vector best_multipliers(const Linearisation& at, double tolerance, ThreadPool& pool) {
  // The active constraints alone come first, so that the others' multipliers are exactly zero.
  std::vector<Eigen::Index> all(at.c.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Eigen::Index> active = all;
  std::erase_if(active, [&](Eigen::Index i) { return i >= at.equalities && at.c[i] < -tolerance; });
  Vector v = fit_multipliers(at, active, pool);
  const Certificate certificate = certify(at, v, tolerance);
  if (certificate.status == Status::optimal || active == all) return v;
  Vector wider = fit_multipliers(at, all, pool);
  return certify(at, wider, tolerance).kkt_violation < certificate.kkt_violation ? wider : v;
}

KktReport make_report(const Linearisation& at, const Vector& v, Eigen::Index inequalities,
                      double tolerance) {
  const auto first = v.begin() + at.equalities;
  KktReport report{
      .multipliers = {.alpha = {first, first + inequalities}, .beta = {v.begin(), first}},
      .active = {},
      .certificate = certify(at, v, tolerance)};
  for (Index i = 0; i < inequalities; ++i) {
    if (at.c[at.equalities + i] >= -tolerance) report.active.push_back(i);
  }
  return report;
}

KktReport check_kkt(const Values& values, const Gradients& gradients,
                    const std::optional<Multipliers>& multipliers, double tol) {
  require(tol >= 0, "tol must be 0 or more, not {}", tol);
  const Linearisation at = linearise(values, gradients);
  if (!multipliers) {
    const Control control;
    ThreadPool pool(control);
    return make_report(at, best_multipliers(at, tol, pool), at.inequalities(), tol);
  }
  const auto& [alpha, beta] = *multipliers;
  require(alpha.size() == values.g.size(), "alpha has {} entries, and g has {}", alpha.size(),
          values.g.size());
  require(beta.size() == values.h.size(), "beta has {} entries, and h has {}", beta.size(),
          values.h.size());
  Vector v(at.c.size());
  v << as_vector(beta), as_vector(alpha);
  require(v.allFinite(), "a multiplier is not finite");
  return make_report(at, v, at.inequalities(), tol);
}

}  // namespace karush
