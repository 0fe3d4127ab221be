#pragma once

#include <vector>

#include "kernel/gram/gram.h"

namespace karush {

/// A kernel matrix that the user computed. A dense one is read in place.
class StoredGram : public Gram {
 public:
  /// Throws `InputError` unless the matrix is square and symmetric.
  StoredGram(const MatrixView& matrix, std::span<const Index> rows);

  [[nodiscard]] double magnitude(Index row) const override { return magnitudes_[row]; }
  [[nodiscard]] bool has_float32() const override { return false; }
  [[nodiscard]] double work_per_value() const override { return 100; }
  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override;
  void fill(std::span<const Index> rows, simd::Block<double> tile, ThreadPool& pool) const override;
  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override;

 private:
  [[nodiscard]] double value(Index first, Index second) const;
  void require_symmetry() const;

  std::vector<Index> rows_;
  std::size_t stride_;
  std::vector<double> expanded_;
  MatrixView::Values values_;
  std::vector<double> magnitudes_;
};

}  // namespace karush
