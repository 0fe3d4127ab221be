#include "solvers/qp/scaling.h"

#include <algorithm>
#include <cmath>

namespace karush {
namespace {

constexpr int kSweeps = 8;

double power_of_two_near(double value) {
  return std::isnormal(value) ? std::ldexp(1.0, std::clamp(std::ilogb(value * 1.4), -100, 100)) : 1;
}

bool is_bound(const SparseRows& matrix, Eigen::Index row) {
  return matrix.outerIndexPtr()[row + 1] - matrix.outerIndexPtr()[row] == 1;
}

/// Calls `visit(row, column, value)` for each entry, with a value that may be changed.
template <class Matrix, class Visit>
void for_each_entry(Matrix& matrix, const Visit& visit) {
  for (Eigen::Index outer = 0; outer < matrix.outerSize(); ++outer) {
    for (typename Matrix::InnerIterator entry(matrix, outer); entry; ++entry) {
      visit(entry.row(), entry.col(), entry.valueRef());
    }
  }
}

}  // namespace

ScaledProblem::ScaledProblem(const QpProblem& original)
    : problem(original),
      columns(Vector::Ones(original.variables())),
      rows(Vector::Ones(original.rows())) {
  const auto raise = [](double& size, double value) { size = std::max(size, std::abs(value)); };
  const auto shrink = [](double size) { return size > 0 ? 1 / std::sqrt(size) : 1; };
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    Vector column_sizes = Vector::Zero(columns.size());
    Vector row_sizes = Vector::Zero(rows.size());
    for_each_entry(problem.P, [&](auto i, auto j, double value) {
      raise(column_sizes[j], value * columns[i] * columns[j]);
    });
    // A bound fits any scale of its column, so it has no say in it.
    for_each_entry(problem.M, [&](auto i, auto j, double value) {
      if (!is_bound(problem.M, i)) raise(column_sizes[j], value * rows[i] * columns[j]);
      raise(row_sizes[i], value * rows[i] * columns[j]);
    });
    columns.array() *= column_sizes.unaryExpr(shrink).array();
    rows.array() *= row_sizes.unaryExpr(shrink).array();
  }
  columns = columns.unaryExpr(&power_of_two_near);
  for_each_entry(problem.M, [&](auto i, auto j, double value) {
    if (is_bound(problem.M, i)) rows[i] = 1 / std::abs(value * columns[j]);
  });
  rows = rows.unaryExpr(&power_of_two_near);

  for_each_entry(problem.P,
                 [&](auto i, auto j, double& value) { value *= columns[i] * columns[j]; });
  for_each_entry(problem.M, [&](auto i, auto j, double& value) { value *= rows[i] * columns[j]; });
  problem.q.array() *= columns.array();
  problem.d.array() *= rows.array();
}

}  // namespace karush
