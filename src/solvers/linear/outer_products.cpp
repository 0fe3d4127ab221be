#include "solvers/linear/outer_products.h"

#include <algorithm>
#include <vector>

#include "base/buffer.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

double blocked_product_work(double columns) { return 3 * columns + columns * columns / 40; }

/// Gathers dense rows, and adds their outer products as one product of matrices.
class OuterProductBatch {
 public:
  explicit OuterProductBatch(Eigen::MatrixXd& sum)
      : sum_(sum), columns_(sum.rows()), block_(columns_ * kWidth), lines_(columns_) {}

  void add(const SparseRow& row, double weight) {
    if (size_ == 0) {
      assign_zeros(panels_, round_up(columns_, kWidth) * kRows);
      assign_zeros(transposed_, columns_ * kStride);
    }
    for (std::size_t k = 0; k < row.size(); ++k) {
      const std::size_t j = row.columns[k];
      panels_[(j / kWidth * kRows + size_) * kWidth + j % kWidth] = row.values[k];
      transposed_[j * kStride + size_] = weight * row.values[k];
    }
    if (++size_ == kRows) flush();
  }

  void flush() {
    for (std::size_t j = 0; j < columns_; ++j) {
      lines_[j] = {.values = transposed_.data() + j * kStride, .slots = nullptr, .size = size_};
    }
    for (std::size_t first = 0; first < columns_ && size_ > 0; first += kWidth) {
      const auto count = static_cast<Eigen::Index>(columns_ - first);
      const auto width = std::min<Eigen::Index>(kWidth, count);
      simd::routines<double>().dense_products(
          &lines_[first], &panels_[first * kRows],
          {.values = block_.data(), .rows = columns_ - first, .width = kWidth, .stride = kWidth});
      sum_.rightCols(count).middleRows(sum_.rows() - count, width) +=
          Eigen::MatrixXd::Map(block_.data(), kWidth, count).topRows(width);
    }
    size_ = 0;
  }

 private:
  static constexpr std::size_t kWidth = simd::kPanelWidth<double>;
  static constexpr std::size_t kRows = 128;
  /// Not a power of two, so that the lines do not compete for the same cache sets.
  static constexpr std::size_t kStride = kRows + 8;

  Eigen::MatrixXd& sum_;
  std::size_t columns_;
  std::size_t size_ = 0;
  Buffer<double> panels_;
  Buffer<double> transposed_;
  Buffer<double> block_;
  std::vector<simd::Entries<double>> lines_;
};

void add_outer_products(const MatrixView& matrix, std::span<const Index> rows,
                        std::span<const double> weights, Eigen::MatrixXd& sum) {
  const double blocked_work = blocked_product_work(static_cast<double>(matrix.columns()));
  OuterProductBatch batch(sum);
  RowReader reader(matrix);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (weights[k] == 0) continue;
    const SparseRow row = reader.read(rows[k]);
    if (static_cast<double>(row.size() * row.size()) / 2 > blocked_work) {
      batch.add(row, weights[k]);
      continue;
    }
    for (std::size_t a = 0; a < row.size(); ++a) {
      double* column = &sum(0, row.columns[a]);
      const double factor = weights[k] * row.values[a];
      for (std::size_t b = 0; b <= a; ++b) column[row.columns[b]] += factor * row.values[b];
    }
  }
  batch.flush();
}

}  // namespace

double outer_product_work(double entries, double columns) {
  return 2 * entries + std::min(entries * entries / 2, blocked_product_work(columns));
}

Eigen::MatrixXd sum_outer_products(const RowProducts& data, std::span<const Index> rows,
                                   std::span<const double> weights, ThreadPool& pool) {
  const auto d = static_cast<Eigen::Index>(data.matrix().columns());
  const double work = static_cast<double>(rows.size()) * outer_product_work(data.row_entries(), d);
  // The pieces are fixed by the data alone, so that the threads cannot change the sum.
  const auto pieces = static_cast<std::size_t>(std::clamp(work / (2e5 + 20.0 * d * d), 1.0, 16.0));
  std::vector<Eigen::MatrixXd> sums(pieces);
  pool.run(pieces, [&](std::size_t p) {
    const std::size_t begin = rows.size() * p / pieces;
    const std::size_t count = rows.size() * (p + 1) / pieces - begin;
    sums[p].setZero(d, d);
    add_outer_products(data.matrix(), rows.subspan(begin, count), weights.subspan(begin), sums[p]);
  });
  for (std::size_t p = 1; p < pieces; ++p) sums[0] += sums[p];
  return std::move(sums[0]);
}

}  // namespace karush
