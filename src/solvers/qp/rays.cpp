#include "solvers/qp/rays.h"

#include <cmath>
#include <utility>

#include "certify/qp_certificate.h"
#include "solvers/qp/row_builder.h"
#include "solvers/qp/scaling.h"

namespace karush {
namespace {

/// Minimises the sum of the rows' violations. Its variables and its rows
/// begin with the problem's own. If that sum stays above 0, those rows' multipliers prove
/// infeasibility.
QpProblem least_violation_problem(const QpProblem& problem) {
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
  return rows.finish(Sparse(variables, variables), q, problem.equalities);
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
      rows.add(entry.row(), std::ldexp(entry.value(), -std::ilogb(norm)));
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

/// Whether most of the gain −cᵀray is left without the ray's smallest entries. Their terms could
/// hide in the rounding of a direction that gains nothing.
bool gains_without_noise(const Vector& c, const Vector& ray) {
  const Vector large = (ray.array().abs() > kQp.ray_noise * largest(ray)).select(ray, 0);
  return (ray - large).dot(c) >= large.dot(c);
}

}  // namespace

std::optional<QpOutcome> prove_infeasible(const QpProblem& problem, ThreadPool& pool) {
  const QpUnits units = equilibrate(problem);
  const QpProblem scaled = scale(problem, units);
  const Vector found =
      refined_optimum(least_violation_problem(scaled), pool).v.head(problem.rows());
  Vector v = found.cwiseQuotient(units.rows);
  const auto proof = check_infeasibility(problem, v);
  if (!proof || !gains_without_noise(scaled.d, found)) return {};
  return QpOutcome{.point = {.x = {}, .v = v}, .ray = {}, .certificate = *proof};
}

std::optional<QpOutcome> find_descent_ray(const QpProblem& problem, ThreadPool& pool) {
  const QpUnits units = equilibrate(problem);
  const QpProblem scaled = scale(problem, units);
  const Vector found = refined_optimum(steepest_ray_problem(scaled), pool).x;
  Vector ray = found.cwiseProduct(units.x);
  const auto proof = check_unboundedness(problem, ray);
  if (!proof || !gains_without_noise(scaled.q, found)) return {};
  return QpOutcome{.point = {}, .ray = ray, .certificate = *proof};
}

}  // namespace karush
