#include "kernel/gram/gram.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "base/text.h"
#include "data/row_reader.h"
#include "kernel/functions/kernel.h"
#include "kernel/gram/computed_gram.h"

namespace karush {
namespace {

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

constexpr std::size_t kBandRows = 64;

std::vector<double> expand(const MatrixView& matrix) {
  std::vector<double> values(matrix.rows() * matrix.columns());
  RowReader reader(matrix);
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    const SparseRow row = reader.read(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      values[i * matrix.columns() + row.columns[k]] = row.values[k];
    }
  }
  return values;
}

StoredGram::StoredGram(const MatrixView& matrix, std::span<const Index> rows)
    : rows_(rows.begin(), rows.end()), stride_(matrix.columns()), values_(matrix.values()) {
  require(matrix.rows() == matrix.columns(),
          "a precomputed kernel matrix must be square, and this one is {} × {}", matrix.rows(),
          matrix.columns());
  if (!matrix.is_dense()) {
    expanded_ = expand(matrix);
    values_ = std::span<const double>(expanded_);
  }
  for (Index i = 0; i < rows.size(); ++i) {
    if (!std::isfinite(8 * value(i, i))) refuse_overflow();
    magnitudes_.push_back(std::sqrt(std::abs(value(i, i))));
  }
  require_symmetry();
}

double StoredGram::value(Index first, Index second) const {
  const std::size_t position = rows_[first] * stride_ + rows_[second];
  return std::visit([&](auto values) -> double { return values[position]; }, values_);
}

/// Without symmetry there is no objective for the steps to lower, and they could cycle for ever.
void StoredGram::require_symmetry() const {
  constexpr double kRounding = 1e-4;
  const auto size = static_cast<Index>(rows_.size());
  for (Index band = 0; band < size; band += kBandRows) {
    for (Index j = band; j < size; ++j) {
      for (Index i = band; i < std::min<Index>(j, band + kBandRows); ++i) {
        const double above = value(i, j);
        const double below = value(j, i);
        const double scale = magnitudes_[i] * magnitudes_[j] + std::abs(above);
        require(std::abs(above - below) <= kRounding * scale,
                "a precomputed kernel matrix must be symmetric, and entry ({}, {}) is {} where its "
                "mirror image is {}",
                rows_[i], rows_[j], above, below);
      }
    }
  }
}

void StoredGram::fill(std::span<const Index> /*rows*/, simd::Block<float> /*tile*/,
                      ThreadPool& /*pool*/) const {
  throw std::logic_error("a precomputed kernel has no float32 tiles");
}

void StoredGram::fill(std::span<const Index> rows, simd::Block<double> tile,
                      ThreadPool& pool) const {
  pool.run(rows.size(), [&](std::size_t i) {
    double* line = tile.values + i * tile.stride;
    for (std::size_t j = 0; j < rows.size(); ++j) line[j] = value(rows[i], rows[j]);
    std::fill(line + rows.size(), line + tile.width, 0.0);
  });
}

void StoredGram::add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                          std::span<double> sums, ThreadPool& pool) const {
  pool.run_ranges(targets.size(), kBandRows, [&](std::size_t begin, std::size_t end) {
    if (should_give_up(pass, pool.monitor())) return;
    for (std::size_t t = begin; t < end; ++t) {
      double sum = 0;
      for (std::size_t i = 0; i < terms.rows.size(); ++i) {
        sum += terms.coefficients[i] * value(targets[t], terms.rows[i]);
      }
      sums[t] += sum;
    }
  });
}

}  // namespace

Terms terms_of(const Dual& dual, std::span<const double> beta) {
  Terms terms;
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] != 0) terms.add(dual.variables[i].row, beta[i]);
  }
  return terms;
}

bool should_give_up(Pass pass, Monitor& monitor) {
  monitor.poll();
  return pass == Pass::reconstruction ? monitor.abandoned() : monitor.stopped();
}

EncodingOptions encoding_options_for(const Kernel& kernel, GramUse use) {
  // Moving the origin adds a constant to a balanced linear sum, which the bias absorbs.
  if (kernel.type == KernelType::linear) return {.centre = use.balanced && !use.portable};
  return {.centre = takes_distances(kernel), .integers = !use.portable};
}

std::unique_ptr<ComputedGram> make_computed_gram(const MatrixView& matrix,
                                                 std::span<const Index> rows, const Kernel& kernel,
                                                 EncodingOptions options, ThreadPool& pool) {
  if (kernel.type == KernelType::linear) {
    return std::make_unique<LinearGram>(
        matrix, RowSource(encode_rows(matrix, rows, kernel, options, pool)), pool);
  }
  return std::make_unique<ComputedGram>(make_row_source(matrix, rows, kernel, options, pool), pool);
}

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  if (kernel.type == KernelType::precomputed) return std::make_unique<StoredGram>(matrix, rows);
  return make_computed_gram(matrix, rows, kernel, encoding_options_for(kernel, use), pool);
}

}  // namespace karush
