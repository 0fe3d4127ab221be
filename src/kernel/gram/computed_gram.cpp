#include "kernel/gram/computed_gram.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "karush/error.h"
#include "kernel/encoding/pack.h"
#include "kernel/functions/kernel.h"
#include "kernel/gram/bounded_expansion.h"
#include "kernel/gram/caching_gram.h"
#include "kernel/gram/term_sums.h"

namespace karush {
namespace {

/// Fewer rows than this cost next to nothing in float64.
constexpr std::size_t kFewestFloat32Rows = 256;
/// Below this cost, computing a value twice is faster than copying it across the diagonal.
constexpr double kLeastMirroredWork = 24;

/// Whether the products and the kernel values are far from both ends of float32's range.
bool fits_float32(double largest_squared_norm, double largest_magnitude) {
  return largest_squared_norm <= 1e15 && largest_magnitude > 1e-6 && largest_magnitude < 1e6;
}

/// Copies the first `count` values of lines [begin, end) across the tile's diagonal.
template <class Real>
void mirror(simd::Block<Real> tile, std::size_t begin, std::size_t end, std::size_t count) {
  for (std::size_t j = 0; j < count; ++j) {
    Real* line = tile.values + j * tile.stride;
    for (std::size_t i = begin; i < end; ++i) line[i] = tile.values[i * tile.stride + j];
    if (end == tile.rows) std::fill(line + end, line + tile.width, Real{0});
  }
}

template <class Real>
void fill_tile(const RowSource::Selection<Real>& selection, simd::Block<Real> tile,
               ThreadPool& pool) {
  const EncodedRows<Real>& encoded = *selection.rows;
  const std::span<const Index> rows = selection.members;
  constexpr std::size_t kBand = 64;
  constexpr std::size_t kBatchRows = 12;  // Few enough lines for the processor to fetch ahead.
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
    for (std::size_t top = begin; top < end; top += kBatchRows) {
      const typename Pack<Real>::Batch batch(encoded,
                                             rows.subspan(top, std::min(kBatchRows, end - top)));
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

ComputedGram::ComputedGram(RowSource rows, ThreadPool& pool)
    : rows_(std::move(rows)), magnitudes_(rows_.squared_norms(pool)) {
  const Encoding& encoding = *rows_.encoding();
  const auto magnitude = [&](double squared_norm) {
    return magnitude_of(encoding.kernel, std::abs(encoding.factor) * squared_norm);
  };
  largest_squared_norm_ = magnitudes_.empty() ? 0 : std::ranges::max(magnitudes_);
  const double largest = magnitude(largest_squared_norm_);
  if (!std::isfinite(8 * largest * largest)) refuse_overflow();
  pool.run_ranges(magnitudes_.size(), 4096, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) magnitudes_[i] = magnitude(magnitudes_[i]);
  });
  has_float32_ = rows_.size() >= kFewestFloat32Rows && fits_float32(largest_squared_norm_, largest);
  if (has_float32_) rows_.prepare_float32(pool);
}

void ComputedGram::fill(std::span<const Index> rows, simd::Block<float> tile,
                        ThreadPool& pool) const {
  if (!has_float32_) throw Error("this kernel matrix has no float32 form");
  fill_tile(rows_.select<float>(rows, pool), tile, pool);
}

void ComputedGram::fill(std::span<const Index> rows, simd::Block<double> tile,
                        ThreadPool& pool) const {
  fill_tile(rows_.select<double>(rows, pool), tile, pool);
}

void ComputedGram::add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                            std::span<double> sums, ThreadPool& pool) const {
  if (pass == Pass::reconstruction && terms.source == nullptr) {
    add_own_term_sums(rows_, pass, terms, targets, sums, pool);
  } else if (pass == Pass::float32 && has_float32_) {
    add_term_sums<float>(rows_, pass, terms, targets, sums, pool);
  } else {
    add_term_sums<double>(rows_, pass, terms, targets, sums, pool);
  }
}

bool ComputedGram::has_bounded_sums() const {
  return has_float32_ && BoundedExpansion::suits(*rows_.encoding());
}

void ComputedGram::add_bounded_sums(const Terms& terms, std::span<const Index> targets,
                                    std::span<double> sums, std::span<double> errors,
                                    ThreadPool& pool) const {
  add_bounded_term_sums(rows_, terms, targets, sums, errors, pool);
}

std::unique_ptr<Gram> ComputedGram::with_cache(std::span<const Index> rows, double bytes) const {
  return make_caching_gram(*this, {rows.begin(), rows.end()}, bytes);
}

}  // namespace karush
