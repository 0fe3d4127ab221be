#pragma once

// Products with one line of a sparse matrix: a row of M, or a column of the symmetric P. The
// solvers skip the lines that an active set leaves out, which a whole product cannot.

#include <vector>

#include "problem/qp_problem.h"

namespace karush {

/// Collects constraints row by row, each with its entries in rising order of column.
class RowBuilder {
 public:
  void add(Eigen::Index column, double value) {
    columns_.push_back(static_cast<int>(column));
    values_.push_back(value);
  }

  /// Adds one row of a row-major matrix, or one column of a symmetric one.
  template <class Matrix>
  void add_line(const Matrix& matrix, Eigen::Index line) {
    for (typename Matrix::InnerIterator entry(matrix, line); entry; ++entry) {
      add(entry.index(), entry.value());
    }
  }

  void end_row(double limit) {
    starts_.push_back(static_cast<int>(values_.size()));
    limits_.push_back(limit);
  }

  /// A whole row of one entry.
  void add_bound(Eigen::Index column, double sign, double limit) {
    add(column, sign);
    end_row(limit);
  }

  [[nodiscard]] Eigen::Index rows() const { return std::ssize(limits_); }
  [[nodiscard]] Vector limits() const { return Vector::Map(limits_.data(), rows()); }
  [[nodiscard]] SparseRows matrix(Eigen::Index columns) const {
    return Eigen::Map<const SparseRows>(rows(), columns, std::ssize(values_), starts_.data(),
                                        columns_.data(), values_.data());
  }

  /// The problem with these rows.
  [[nodiscard]] QpProblem finish(const Sparse& P, const Vector& q, Eigen::Index equalities) const {
    return {.P = P, .q = q, .M = matrix(q.size()), .d = limits(), .equalities = equalities};
  }

 private:
  std::vector<int> starts_{0};
  std::vector<int> columns_;
  std::vector<double> values_;
  std::vector<double> limits_;
};

/// Returns line·x, and calls `visit(index, value)` for each of the line's entries.
template <class Matrix, class Visit>
[[gnu::always_inline]] inline double dot_and_visit(const Matrix& matrix, Eigen::Index line,
                                                   const double* x, const Visit& visit) {
  const int* indices = matrix.innerIndexPtr();
  const double* values = matrix.valuePtr();
  const auto term = [&](int k) {
    const double value = values[k];
    visit(indices[k], value);
    return value * x[indices[k]];
  };
  // Two sums halve the chain of additions that wait on each other.
  double even = 0;
  double odd = 0;
  int k = matrix.outerIndexPtr()[line];
  const int end = matrix.outerIndexPtr()[line + 1];
  for (; k + 1 < end; k += 2) {
    even += term(k);
    odd += term(k + 1);
  }
  return k < end ? even + odd + term(k) : even + odd;
}

template <class Matrix>
[[gnu::always_inline]] inline double dot_line(const Matrix& matrix, Eigen::Index line,
                                              const Vector& x) {
  return dot_and_visit(matrix, line, x.data(), [](int, double) {});
}

/// Returns line·x, and adds factor·line to `sums`.
template <class Matrix>
[[gnu::always_inline]] inline double dot_and_add_line(const Matrix& matrix, Eigen::Index line,
                                                      const Vector& x, double factor,
                                                      Vector& sums) {
  if (factor == 0) return dot_line(matrix, line, x);
  double* out = sums.data();
  return dot_and_visit(matrix, line, x.data(),
                       [=](int index, double value) { out[index] += factor * value; });
}

/// −(Px + q + Mᵀv), then d − Mx, with the terms of any regularisation.
inline Vector negative_residuals(const QpProblem& problem, const QpPoint& point) {
  const Eigen::Index n = problem.variables();
  Vector residuals(n + problem.rows());
  residuals.head(n) = -problem.q;
  for (Eigen::Index j = 0; j < n; ++j) {
    if (point.x[j] != 0) dot_and_add_line(problem.P, j, point.x, -point.x[j], residuals);
  }
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    residuals[n + i] =
        problem.d[i] - dot_and_add_line(problem.M, i, point.x, -point.v[i], residuals);
  }
  if (problem.regularisation.size() > 0) {
    residuals.head(n) -= problem.regularisation.head(n).cwiseProduct(point.x);
    residuals.tail(problem.rows()) +=
        problem.regularisation.tail(problem.rows()).cwiseProduct(point.v);
  }
  return residuals;
}

}  // namespace karush
