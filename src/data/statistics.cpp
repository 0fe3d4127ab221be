#include "data/statistics.h"

#include <vector>

#include "data/row_reader.h"

namespace karush {
namespace {

Moments moments_of(const SparseRow& row, double columns, double weight) {
  double mean = 0;
  for (const double value : row.values) mean += value;
  mean /= columns;
  double squares = (columns - static_cast<double>(row.size())) * mean * mean;
  for (const double value : row.values) squares += (value - mean) * (value - mean);
  return {.count = weight * columns, .mean = mean, .squares = weight * squares};
}

}  // namespace

Moments moments_of(const MatrixView& matrix, std::span<const double> weights, ThreadPool& pool) {
  constexpr std::size_t kPiece = 512;
  const auto columns = static_cast<double>(matrix.columns());
  std::vector<Moments> pieces(divide_up(matrix.rows(), kPiece));
  pool.run_ranges(matrix.rows(), kPiece, [&](std::size_t begin, std::size_t end) {
    RowReader reader(matrix);
    Moments piece;
    for (std::size_t i = begin; i < end; ++i) {
      piece.add(moments_of(reader.read(i), columns, weights[i]));
    }
    pieces[begin / kPiece] = piece;
  });
  Moments all;
  for (const Moments& piece : pieces) all.add(piece);
  return all;
}

double variance_of(const Moments& moments, std::size_t columns) {
  const double variance = moments.squares / moments.count;
  const double rounding = static_cast<double>(columns) * kEpsilon<double> * moments.mean;
  return variance < rounding * rounding ? 0 : variance;
}

}  // namespace karush
