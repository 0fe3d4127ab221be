#include "solvers/qp/ray_problems.h"

#include "solvers/qp/row_builder.h"

namespace karush {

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

QpProblem steepest_ray_problem(const QpProblem& problem) {
  const Eigen::Index n = problem.variables();
  RowBuilder rows;
  for (Eigen::Index j = 0; j < n; ++j) {
    if (problem.P.col(j).nonZeros() == 0) continue;
    rows.add_line(problem.P, j);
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

}  // namespace karush
