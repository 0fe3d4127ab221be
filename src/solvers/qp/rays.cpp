#include "solvers/qp/rays.h"

#include <algorithm>
#include <array>
#include <utility>

#include "solvers/qp/row_builder.h"
#include "solvers/qp/scaling.h"

namespace karush {
namespace {

constexpr QpOptions kRayAccuracy{.tol = 1e-12, .rtol = 1e-12};
/// Entries below each of these shares of a ray's largest are tried as noise.
constexpr std::array kNoiseLevels{1e-13, 1e-9, 0.0};
constexpr int kMostRayRefinements = 4;
/// Where the least violation has many solutions, x may go so far that rounding hides the violation.
/// A second try holds it near 0, which makes the ray less exact.
constexpr std::array kProximities{0.0, 1e-9};

/// Minimises the sum of the rows' violations, plus `proximity`·‖x‖²/2. Its variables and its rows
/// begin with the problem's own. If that sum stays above 0, those rows' multipliers prove
/// infeasibility.
QpProblem least_violation_problem(const QpProblem& problem, double proximity) {
  RowBuilder rows;
  Eigen::Index variables = problem.variables();
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    rows.add_line(problem.M, i);
    rows.add(variables++, -1);
    if (i < problem.equalities) rows.add(variables++, 1);
    rows.end_row(problem.d[i]);
  }
  for (Eigen::Index j = problem.variables(); j < variables; ++j) rows.add_bound(j, -1, 0);
  Vector q = Vector::Ones(variables);
  q.head(problem.variables()).setZero();
  const Vector curvatures = proximity * (1 - q.array());
  return rows.finish(Sparse(curvatures.asDiagonal()).pruned(), q, problem.equalities);
}

/// The LP that minimises qᵀr over the directions in the unit box that keep any feasible point
/// feasible and have Pr = 0. If its optimum is below 0, r proves unboundedness.
QpProblem steepest_ray_problem(const QpProblem& problem) {
  const Eigen::Index n = problem.variables();
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    // P may be tiny beside q and M, and the solver needs rows of size about 1.
    const double norm = problem.P.col(j).norm();
    if (norm == 0) continue;
    for (Sparse::InnerIterator entry(problem.P, j); entry; ++entry)
      rows.add(entry.row(), entry.value() / norm);
    rows.end_row(0);
  }
  const Eigen::Index equalities = rows.rows() + problem.equalities;
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    rows.add_line(problem.M, i);
    rows.end_row(0);
  }
  for (Eigen::Index j = 0; j < n; ++j) {
    rows.add_bound(j, 1, 1);
    rows.add_bound(j, -1, 1);
  }
  return rows.finish(Sparse(n, n), problem.q, equalities);
}

/// Moves what is left of Mᵀv into the multipliers of the bounds, where their signs allow.
void absorb_in_bounds(const QpProblem& problem, Vector& v) {
  Vector left = problem.M.transpose() * v;
  std::vector<BoundRow> bounds = find_bounds(problem);
  // Clang 14 cannot compile the form in `std::ranges`.
  std::stable_partition(bounds.begin(), bounds.end(),
                        [&](const BoundRow& bound) { return v[bound.row] != 0; });
  for (const auto [row, column, value] : bounds) {
    const double wanted = v[row] - left[column] / value;
    const bool allowed = row < problem.equalities || wanted >= 0;
    left[column] = allowed ? 0 : left[column] - value * v[row];
    v[row] = allowed ? wanted : 0;
  }
}

/// A solver's errors are small beside a ray's largest entry, and a proof needs them small beside
/// the terms of each entry of Bu. This multiplies each uₖ by 1 + δₖ, for the least δ that makes
/// Bu = 0. An entry that nearly vanishes by that was noise, and becomes 0.
Vector refine_ray(const SparseRows& B, const Vector& u, ThreadPool& pool) {
  RowBuilder rows;
  const Vector sizes = B.cwiseAbs() * u.cwiseAbs();
  const Vector product = B * u;
  for (Eigen::Index i = 0; i < B.rows(); ++i) {
    if (!(sizes[i] > 0)) continue;
    for (SparseRows::InnerIterator entry(B, i); entry; ++entry) {
      if (u[entry.col()] != 0) rows.add(entry.col(), entry.value() * u[entry.col()] / sizes[i]);
    }
    rows.end_row(-product[i] / sizes[i]);
  }
  const Eigen::Index n = u.size();
  const QpProblem least_change =
      rows.finish(Sparse(Vector::Ones(n).asDiagonal()), Vector::Zero(n), rows.rows());
  KktSystem system;
  system.set_problem(least_change);
  Vector right = Vector::Zero(n + rows.rows());
  if (!system.factorise(right, 1e-10, pool)) return u;
  right.tail(rows.rows()) = least_change.d;
  const Vector factors = system.solve(right, {.goal = 1e-8 * right.norm()}).head(n).array() + 1;
  return (factors.array() > 1e-3).select(u.cwiseProduct(factors), 0);
}

/// Calls `prove` on cleaner and cleaner forms of a ray, until one is a proof. `conditions(ray)`
/// gives the matrix whose product with it must vanish.
template <class Conditions, class Prove>
std::optional<QpOutcome> clean_and_prove(const Vector& rough, const Conditions& conditions,
                                         const Prove& prove, ThreadPool& pool) {
  for (const double level : kNoiseLevels) {
    Vector ray = without_noise(rough, level * largest(rough));
    for (int step = 0; step <= kMostRayRefinements && !pool.monitor().stopped(); ++step) {
      if (step > 0) ray = refine_ray(conditions(ray), ray, pool);
      if (std::optional<QpOutcome> proof = prove(ray)) return proof;
    }
  }
  return {};
}

std::optional<QpOutcome> prove_infeasible(const QpProblem& problem, const QpUnits& units,
                                          const Vector& scaled_ray) {
  Vector v = scaled_ray.cwiseQuotient(units.rows);
  absorb_in_bounds(problem, v);
  const auto proof = check_infeasibility(problem, units, v);
  if (!proof) return {};
  return QpOutcome{.point = {.x = {}, .v = v}, .ray = {}, .certificate = *proof};
}

/// P's rows, and those of M that the ray does not clearly move away from.
SparseRows rows_along(const QpProblem& problem, const Vector& ray) {
  const Vector drift = problem.M * ray + 1e-6 * (problem.M.cwiseAbs() * ray.cwiseAbs());
  RowBuilder rows;
  for (Eigen::Index j = 0; j < problem.variables(); ++j) {
    rows.add_line(problem.P, j);
    rows.end_row(0);
  }
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    if (i >= problem.equalities && drift[i] < 0) continue;
    rows.add_line(problem.M, i);
    rows.end_row(0);
  }
  return rows.matrix(problem.variables());
}

/// The ray and its certificate, with no point.
std::optional<QpOutcome> find_descent_ray(const QpProblem& problem, const QpUnits& units,
                                          const QpProblem& scaled, ThreadPool& pool) {
  const Vector steepest = search_scaled_optimum(steepest_ray_problem(scaled), kRayAccuracy, pool).x;
  if (!(scaled.q.dot(steepest) < 0)) return {};
  const auto prove = [&](const Vector& scaled_ray) -> std::optional<QpOutcome> {
    Vector ray = scaled_ray.cwiseProduct(units.x);
    const auto proof = check_unboundedness(problem, units, ray);
    if (!proof) return {};
    return QpOutcome{.point = {}, .ray = ray, .certificate = *proof};
  };
  return clean_and_prove(
      steepest, [&](const Vector& ray) { return rows_along(scaled, ray); }, prove, pool);
}

}  // namespace

RaySearch find_ray(const QpProblem& problem, const QpUnits& units, QpDoubts doubts,
                   const QpOptions& options, ThreadPool& pool) {
  const QpProblem scaled = scale(problem, units);
  std::optional<QpOutcome> descent;
  if (doubts.unbounded) descent = find_descent_ray(problem, units, scaled, pool);
  if (!doubts.infeasible && !descent) return {};

  for (const double proximity : kProximities) {
    const QpPoint least =
        search_scaled_optimum(least_violation_problem(scaled, proximity), kRayAccuracy, pool);
    if (const Vector v = least.v.head(problem.rows()); scaled.d.dot(v) < 0) {
      const SparseRows columns = scaled.M.transpose();
      auto proof = clean_and_prove(
          v, [&](const Vector&) -> const SparseRows& { return columns; },
          [&](const Vector& ray) { return prove_infeasible(problem, units, ray); }, pool);
      if (proof) return {.proof = proof};
    }
    QpPoint feasible{.x = least.x.head(problem.variables()).cwiseProduct(units.x),
                     .v = Vector::Zero(problem.rows())};
    move_within_bounds(problem, find_bounds(problem), feasible.x);
    const QpCheck check = check_point(problem, units, feasible, options);
    if (check.infeasibility > 1 || check.doubts.infeasible) continue;
    if (!descent) return {};
    descent->point = std::move(feasible);
    descent->active = check.active;
    return {.proof = descent, .has_descent = true};
  }
  return {.has_descent = descent.has_value()};
}

}  // namespace karush
