#pragma once

#include <memory>
#include <vector>

#include "base/lazy.h"
#include "data/statistics.h"
#include "kernel/encoding/row_source.h"
#include "kernel/gram/gram.h"

namespace karush {

class RowProducts;

/// Kernel values computed from the rows' features, by the vectorised loops.
class ComputedGram : public Gram {
 public:
  ComputedGram(RowSource rows, ThreadPool& pool);

  [[nodiscard]] double magnitude(Index row) const override { return magnitudes_[row]; }
  [[nodiscard]] bool has_float32() const override { return has_float32_; }
  [[nodiscard]] double work_per_value() const override { return rows_.encoding()->work; }
  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override;
  void fill(std::span<const Index> rows, simd::Block<double> tile, ThreadPool& pool) const override;
  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override;
  [[nodiscard]] bool is_quantised() const override {
    return has_float32_ && rows_.encoding()->quantises;
  }
  [[nodiscard]] bool has_bounded_sums() const override;
  [[nodiscard]] BoundedSums bounded_sums(const Terms& terms, std::span<const Index> targets,
                                         ThreadPool& pool) const override;

  [[nodiscard]] const ComputedGram* computed() const override { return this; }

  [[nodiscard]] const RowSource& rows() const { return rows_; }
  [[nodiscard]] double largest_squared_norm() const { return largest_squared_norm_; }
  /// If the rows are quantised: an interval that holds every value of a float32 pass.
  [[nodiscard]] Interval value_range() const;
  /// Requires that the rows are stored.
  [[nodiscard]] const EncodedRows<double>& exact() const { return *rows_.stored(); }

 private:
  RowSource rows_;
  std::vector<double> magnitudes_;
  double largest_squared_norm_;
  bool has_float32_;
};

/// With the short cut for a linear kernel, if that is the rows' kernel.
std::unique_ptr<ComputedGram> make_computed_gram(const MatrixView& matrix,
                                                 std::span<const Index> rows, const Kernel& kernel,
                                                 EncodingOptions options, ThreadPool& pool);

/// With a linear kernel, terms collapse into one vector w, and a sum is one product with it.
class LinearGram : public ComputedGram {
 public:
  LinearGram(const MatrixView& matrix, RowSource rows, ThreadPool& pool);
  ~LinearGram() override;

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override;
  [[nodiscard]] LinearFunction collapse(const Terms& terms) const override;
  [[nodiscard]] const LinearGram* linear() const override { return this; }

  /// All the training rows, and not just the distinct ones.
  [[nodiscard]] const MatrixView& matrix() const { return matrix_; }
  /// The same, centred, as the linear solvers take them.
  [[nodiscard]] const RowProducts& products(ThreadPool& pool) const;

 private:
  MatrixView matrix_;
  Lazy<RowProducts> products_;
};

}  // namespace karush
