// `ComputedGram::fill`: the square of the kernel matrix on some rows.

#include <Eigen/Core>
#include <algorithm>

#include "karush/error.h"
#include "kernel/encoding/pack.h"
#include "kernel/gram/computed_gram.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// Below this cost, computing a value twice is faster than copying it across the diagonal.
constexpr double kLeastMirroredWork = 24;

/// Copies the first `count` values of lines [begin, end) across the tile's diagonal.
template <class Real>
void mirror(simd::Block<Real> tile, std::size_t begin, std::size_t end, std::size_t count) {
  for (std::size_t j = 0; j < count; ++j) {
    Real* line = tile.values + j * tile.stride;
    for (std::size_t i = begin; i < end; ++i) line[i] = tile.values[i * tile.stride + j];
    if (end == tile.rows) std::fill(line + end, line + tile.width, Real{0});
  }
}

/// The products of the rows on the columns from `begin` up to `end`, on and below the diagonal.
void add_partial_products(const RowSource::Selection<double>& selection, std::size_t begin,
                          std::size_t end, simd::Block<double> sums) {
  constexpr std::size_t kWidth = simd::kPanelWidth<double>;
  constexpr std::size_t kRunColumns = 320;
  const simd::Routines<double>& routines = simd::routines<double>();
  Buffer<double> panel(kRunColumns * kWidth);
  Buffer<double> products(sums.rows * kWidth);
  std::vector<simd::Entries<double>> rows(sums.rows);
  std::vector<const double*> starts(sums.width);
  for (std::size_t first = begin; first < end; first += kRunColumns) {
    const std::size_t depth = std::min(kRunColumns, end - first);
    for (std::size_t i = 0; i < sums.width; ++i)
      starts[i] = selection[std::min(i, sums.rows - 1)].common.values + first;
    for (std::size_t i = 0; i < sums.rows; ++i) rows[i] = {starts[i], nullptr, depth};
    for (std::size_t top = 0; top < sums.rows; top += kWidth) {
      routines.transpose(&starts[top], depth, panel.data());
      routines.dense_products(&rows[top], panel.data(),
                              {products.data(), sums.rows - top, kWidth, kWidth});
      for (std::size_t i = top; i < sums.rows; ++i) {
        using Line = Eigen::Array<double, kWidth, 1>;
        Line::MapAligned(sums.values + i * sums.stride + top) +=
            Line::MapAligned(&products[(i - top) * kWidth]);
      }
    }
  }
}

/// For rows with far more columns than the tile has lines. Threads share the columns, and pack a
/// few at a time, so the rows are read from memory once and never copied whole.
void fill_by_columns(const RowSource::Selection<double>& selection, simd::Block<double> tile,
                     ThreadPool& pool) {
  constexpr std::size_t kMostParts = 16;
  constexpr std::size_t kLeastPartColumns = 320;
  const Encoding& encoding = *selection.rows->encoding();
  const std::size_t columns = encoding.columns.size();
  const std::size_t part =
      std::max({kLeastPartColumns, 4 * tile.rows, divide_up(columns, kMostParts)});
  std::vector<Buffer<double>> partial(divide_up(columns, part));
  pool.run_ranges(columns, part, [&](std::size_t begin, std::size_t end) {
    Buffer<double>& sums = partial[begin / part];
    assign_zeros(sums, tile.rows * tile.width);
    if (!pool.monitor().stopped())
      add_partial_products(selection, begin, end, {sums.data(), tile.rows, tile.width, tile.width});
  });
  Buffer<double> terms;
  assign_zeros(terms, tile.width);
  for (std::size_t i = 0; i < tile.rows; ++i) {
    terms[i] = encoding.factor * selection[i].squared_norm;
    auto line = Eigen::ArrayXd::Map(tile.values + i * tile.stride, std::ssize(terms));
    line.setZero();
    for (const Buffer<double>& sums : partial)
      line += Eigen::ArrayXd::Map(&sums[i * tile.width], line.size());
    for (std::size_t j = 0; j < i; ++j) tile.values[j * tile.stride + i] = line[j];
  }
  simd::routines<double>().apply_kernel(tile, encoding.parameters<double>(), terms.data(),
                                        terms.data());
}

/// Ends early when the call is stopped.
template <class Real>
void fill_by_bands(const RowSource::Selection<Real>& selection, simd::Block<Real> tile,
                   ThreadPool& pool) {
  const EncodedRows<Real>& encoded = *selection.rows;
  const std::span<const Index> rows = selection.members;
  constexpr std::size_t kBand = simd::kPanelWidth<Real>;
  // The processor can fetch ahead in a few lines of the tile, but wide panels cost more to fetch.
  constexpr double kLeastWorkForLargeBatches = 100;
  const std::size_t batch_rows = encoded.encoding()->work < kLeastWorkForLargeBatches ? 12 : 36;
  const std::vector<Pack<Real>> parts = Pack<Real>::in_parts(encoded, rows, pool);
  // Squares of this side on the diagonal are computed whole, and those above it are mirrored.
  std::size_t side =
      encoded.encoding()->work > kLeastMirroredWork ? kBand : round_up(rows.size(), kBand);
  for (const Pack<Real>& part : parts) {
    if (part.strip_width() > kBand) side = std::max(side, round_up(parts[0].width(), kBand));
  }
  const std::size_t bands = divide_up(rows.size(), kBand);
  pool.run(bands, [&](std::size_t i) {
    if (pool.monitor().stopped()) return;
    const std::size_t begin = (bands - 1 - i) * kBand;  // The longest first.
    const std::size_t end = std::min(begin + kBand, rows.size());
    const std::size_t last = round_up(end, side);
    for (std::size_t top = begin; top < end; top += batch_rows) {
      const typename Pack<Real>::Batch batch(encoded,
                                             rows.subspan(top, std::min(batch_rows, end - top)));
      std::size_t column = 0;
      for (const Pack<Real>& part : parts) {
        for (std::size_t c = 0; c < part.width() && column < last; c += part.strip_width()) {
          part.evaluate(batch, c, tile.values + top * tile.stride + column, tile.stride);
          column += part.strip_width();
        }
      }
    }
    mirror(tile, begin, end, last - side);
  });
}

}  // namespace

void ComputedGram::fill(std::span<const Index> rows, simd::Block<float> tile,
                        ThreadPool& pool) const {
  if (!has_float32_) throw Error("this kernel matrix has no float32 form");
  fill_by_bands(rows_.select<float>(rows, pool), tile, pool);
}

void ComputedGram::fill(std::span<const Index> rows, simd::Block<double> tile,
                        ThreadPool& pool) const {
  constexpr std::size_t kFewestColumns = 1000;
  constexpr std::size_t kFewestColumnsPerRow = 10;
  const Encoding& encoding = *rows_.encoding();
  const bool is_wide =
      encoding.layout == Layout::dense && encoding.has_all_columns && !rows.empty() &&
      encoding.columns.size() >= std::max(kFewestColumns, kFewestColumnsPerRow * rows.size());
  (is_wide ? fill_by_columns : fill_by_bands<double>)(rows_.select<double>(rows, pool), tile, pool);
}

}  // namespace karush
