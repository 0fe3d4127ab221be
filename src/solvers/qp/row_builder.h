#pragma once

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

}  // namespace karush
