#pragma once

#include <optional>

#include "solvers/linear/row_sums.h"

namespace karush {

class LocalCurvedRows final : public CurvedRows {
 public:
  /// The data must outlive this.
  LocalCurvedRows(const RowProducts& data, ThreadPool& pool) : data_(data), pool_(pool) {}

  /// Removes the rows, and undoes `narrow`.
  void clear();
  void add(Index row, double curvature) {
    rows_.push_back(row);
    curvatures_.push_back(curvature);
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }
  double add_rows(Eigen::VectorXd& sum) override;
  Eigen::MatrixXd outer_products() override;
  Eigen::VectorXd squares() override;
  Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) override;
  std::vector<Index> narrow() override;

  // The steps of `multiply` and `narrow`, for rows that are a part of the whole.

  /// With a = c · (x·v − offset) for each row, adds Σ a·x to `sum`, and returns Σ a.
  double add_products(const Eigen::VectorXd& v, double offset, Eigen::VectorXd& sum);
  /// Copies the rows for `narrow_to`, and returns the columns that they use.
  std::vector<Index> prepare_to_narrow();
  /// Requires a superset of those columns.
  void narrow_to(std::span<const Index> columns);

 private:
  [[nodiscard]] const RowProducts& data() const { return narrow_ ? *narrow_ : data_; }

  const RowProducts& data_;
  ThreadPool& pool_;
  std::vector<Index> rows_;
  std::vector<double> curvatures_;
  Buffer<double> factors_;
  SparseMatrix copy_;
  std::optional<RowProducts> narrow_;
};

}  // namespace karush
