#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "kernel/encoding/encoded_rows.h"
#include "svm/train/solve_task.h"

namespace karush {

/// Under a linear kernel: the points of a dual, centred as in the Gram matrix, and with only the
/// columns that they use.
class LinearFeatures {
 public:
  /// The arguments must outlive this.
  LinearFeatures(const Dual& dual, const EncodedRows<double>& points);

  static std::size_t count_columns(const Dual& dual, const EncodedRows<double>& points);

  /// A copy of the points, and the dual with each variable's `row` renumbered to suit it.
  struct Copy {
    SparseMatrix rows;
    Dual dual;
  };
  [[nodiscard]] Copy copy() const;

  /// Σ βx, by compensated summation.
  [[nodiscard]] Eigen::VectorXd combine(std::span<const double> beta) const;

  /// The entries for these columns of a w that has all the original ones.
  [[nodiscard]] Eigen::VectorXd select(std::span<const double> w) const;

  /// The solution with this β and w, and the best biases. Its outputs come from w, because Σ βx
  /// cancels where the columns or C are large, and would lose digits that w has.
  [[nodiscard]] Solution solution_at(std::vector<double> beta, const Eigen::VectorXd& w) const;

 private:
  /// Calls `use(column, value)` for the entries of the variable's point.
  void for_each_entry(const Variable& variable, const auto& use) const;

  const Dual& dual_;
  const EncodedRows<double>& points_;
  /// The original numbers of the encoding's common columns, then of the rare ones in use.
  std::vector<Index> columns_;
  ColumnTable rare_;
};

}  // namespace karush
