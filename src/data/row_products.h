#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "data/row_reader.h"

namespace karush {

/// Values to subtract from some columns, which are in rising order.
struct Centres {
  std::vector<Index> columns;
  std::vector<double> values;

  [[nodiscard]] double dot(const double* v) const {
    double sum = 0;
    for (std::size_t k = 0; k < values.size(); ++k) sum += v[columns[k]] * values[k];
    return sum;
  }
};

/// The median of each column that lies far from 0 for its spread, such as a timestamp, by a sample
/// of the rows. Such a column is almost collinear with a bias.
Centres find_centres(const MatrixView& matrix);

/// Products with the rows of a matrix. They are held dense if at least a third of the values are
/// not zero, and sparse otherwise, so the container cannot change the order of a sum. A matrix that
/// already has that form is read in place.
class RowProducts {
 public:
  /// Reads, and so checks, every row. The matrix must outlive this. `centres` are subtracted from
  /// each row.
  RowProducts(const MatrixView& matrix, ThreadPool& pool, Centres centres = {});
  RowProducts(const RowProducts&) = delete;
  RowProducts& operator=(const RowProducts&) = delete;

  /// The rows as they are held, after any centring.
  [[nodiscard]] const MatrixView& matrix() const { return matrix_; }
  /// What was subtracted from each row.
  [[nodiscard]] const Centres& centres() const { return centres_; }

  [[nodiscard]] std::size_t non_zeros() const { return non_zeros_; }
  /// The mean number of non-zeros in a row.
  [[nodiscard]] double row_entries() const {
    return static_cast<double>(non_zeros_) / static_cast<double>(matrix_.rows());
  }
  [[nodiscard]] double squared_norm(Index row) const { return squared_norms_[row]; }

  /// x·v, and out += factor · x, for the row x.
  [[nodiscard]] double dot(Index row, const double* v) const;
  void add_row(Index row, double factor, double* out) const;
  /// Starts to bring the row into the cache, for callers that visit rows in random order.
  void prefetch(Index row) const;

  /// out[k] = x·v for the row x numbered rows[k].
  void multiply(std::span<const Index> rows, const double* v, double* out, ThreadPool& pool) const;

  /// out += Σ factors[k] · (row rows[k]).
  void add_rows(std::span<const Index> rows, const double* factors, double* out) const;
  /// The same, with each value of the rows squared.
  void add_squares(std::span<const Index> rows, const double* factors, double* out) const;

 private:
  void measure_rows(ThreadPool& pool);
  void copy_dense(ThreadPool& pool);
  void copy_sparse(ThreadPool& pool);

  MatrixView matrix_;
  Buffer<double> dense_copy_;
  SparseMatrix sparse_copy_;
  Centres centres_;
  std::vector<double> squared_norms_;
  std::size_t non_zeros_ = 0;
};

/// Σ weights[k] · xxᵀ over the rows x numbered rows[k]. Only the upper triangle is filled in.
Eigen::MatrixXd sum_outer_products(const RowProducts& data, std::span<const Index> rows,
                                   std::span<const double> weights, ThreadPool& pool);

/// What one row with this many entries costs there, in multiply-adds on sparse rows.
double outer_product_work(double entries, double columns);

}  // namespace karush
