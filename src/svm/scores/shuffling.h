#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "karush/model.h"
#include "kernel/functions/definitions.h"

namespace karush {

/// A model's decision values for some rows, with a range of features shuffled among them. The
/// products with the support vectors are kept, and a shuffle changes only those features' terms.
/// So it costs a kernel function for each support vector, however wide the rows are.
class ShuffledDecisions {
 public:
  /// The rows have the model's columns, in rising order. The kernel must not be precomputed.
  ShuffledDecisions(const Model& model, const SparseMatrix& rows, ThreadPool& pool);

  /// As `Model::decision_values`, if row i had the features from `first` up to `last` of row
  /// `order[i]`.
  [[nodiscard]] std::vector<double> values(std::size_t first, std::size_t last,
                                           std::span<const Index> order) const;

  /// The numbers that are kept for each row.
  static std::size_t numbers_per_row(const Model& model);

 private:
  [[nodiscard]] double multiply(double x, double z) const {
    return overlaps_ ? overlap(x, z) : x * z;
  }

  /// Adds `sign` times row i's features in the range to some products, and returns their squares.
  double add_features(std::size_t i, std::size_t first, std::size_t last, double sign,
                      Eigen::Ref<Eigen::VectorXd> products) const;

  const Model& model_;
  const SparseMatrix& rows_;
  ThreadPool& pool_;
  bool overlaps_;
  /// A row for each support vector, or for each machine's w, and each machine's coefficients of
  /// them.
  Eigen::SparseMatrix<double> partners_;
  Eigen::SparseMatrix<double, Eigen::RowMajor> coefficients_;
  /// factor · ‖z‖² of each partner, and a column of products and ‖x‖² for each row.
  Buffer<double> partner_terms_;
  Eigen::MatrixXd products_;
  Eigen::VectorXd squared_norms_;
};

}  // namespace karush
