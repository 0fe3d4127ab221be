#include "kernel/gram/computed_gram.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "data/column_table.h"
#include "data/row_products.h"
#include "karush/error.h"
#include "kernel/bounds/bounded_functions.h"
#include "kernel/encoding/pack.h"
#include "kernel/encoding/row_source.h"
#include "kernel/functions/kernel.h"
#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"

namespace karush {
namespace {

/// One thread takes this many targets at a time.
constexpr std::size_t kRangeRows = 4 * Pack<double>::kBatchRows;
/// The terms are taken in bands of this many. The square of a band with itself is computed whole.
constexpr std::size_t kBandTerms = 4 * kRangeRows;

/// The terms' value at each of their own rows.
std::vector<double> mutual_sums(const RowSource& source, Pass pass, const Terms& terms,
                                ThreadPool& pool) {
  std::vector<double> all_sums(terms.rows.size());
  Buffer<double> transposed;
  for (std::size_t first = 0; first < terms.rows.size(); first += kBandTerms) {
    const auto rows = std::span(terms.rows).subspan(first);
    const auto coefficients = std::span(terms.coefficients).subspan(first);
    const auto sums = std::span(all_sums).subspan(first);
    const std::size_t count = std::min(kBandTerms, rows.size());
    const auto own = source.select<double>(rows.first(count), pool);
    const Expansion<double> band(*own.rows, own.members, coefficients.first(count), 1, pool);
    // Each range has its own transposed sums, so threads cannot change the order of a sum.
    assign_zeros(transposed, divide_up(rows.size(), kRangeRows) * kBandTerms);
    pool.run_ranges(rows.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      const auto some = source.select<double>(rows.subspan(begin, end - begin), pool);
      band.add_to(*some.rows, some.members, sums.subspan(begin, end - begin),
                  [&] { return should_give_up(pass, pool.monitor()); },
                  {.weights = coefficients.subspan(begin),
                   .sums = begin < count ? nullptr : &transposed[begin / kRangeRows * kBandTerms]});
    });
    for (std::size_t start = 0; start < transposed.size(); start += kBandTerms) {
      for (std::size_t i = 0; i < count; ++i) sums[i] += transposed[start + i];
    }
  }
  return all_sums;
}

/// Calls `use(selection, coefficients)` for slices of the terms, which bound the memory and reuse
/// its pages.
template <class Real, class Use>
void for_each_slice(const RowSource& rows, const Terms& terms, ThreadPool& pool, const Use& use) {
  std::optional<RowSource> other;
  if (terms.source != nullptr)
    other.emplace(rows.encoding(), *terms.source, all_indices(terms.source->rows()));
  const std::size_t slice = round_up(1'000'000 / (rows.encoding()->depth<Real>() + 1) + 1, 1024);
  for (std::size_t first = 0; first < terms.rows.size(); first += slice) {
    const std::size_t count = std::min(slice, terms.rows.size() - first);
    use((other ? *other : rows).select<Real>(std::span(terms.rows).subspan(first, count), pool),
        std::span(terms.coefficients).subspan(first, count));
  }
}

/// sums[t] += the terms' value at row `targets[t]`.
template <class Real>
void add_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                   std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  const auto give_up = [&] { return should_give_up(pass, pool.monitor()); };
  if (targets.empty()) return;
  for_each_slice<Real>(rows, terms, pool, [&](const auto& slice, auto coefficients) {
    const Expansion<Real> expansion(*slice.rows, slice.members, coefficients, 1, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto some = rows.select<Real>(targets.subspan(begin, end - begin), pool);
      expansion.add_to(*some.rows, some.members, sums.subspan(begin, end - begin), give_up);
    });
  });
}

/// The same, for terms whose own rows may be among the targets. The kernel is symmetric, so each
/// value among those is computed once and used twice.
void add_own_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  // With few terms, or few relative to the targets, symmetry saves less than its bookkeeping costs.
  if (terms.rows.size() <= std::max(kBandTerms, targets.size() / 4)) {
    return add_term_sums<double>(rows, pass, terms, targets, sums, pool);
  }
  // Each distinct row gets a number and a value: the terms' own, and then the other targets.
  ColumnTable numbers(terms.rows.size() + targets.size());
  for (const Index row : terms.rows) numbers.add(row);
  const std::size_t own = numbers.size();
  std::vector<Index> others;
  for (const Index target : targets) {
    if (numbers.add(target) == own + others.size()) others.push_back(target);
  }
  if (2 * (targets.size() - others.size()) < terms.rows.size()) {
    return add_term_sums<double>(rows, pass, terms, targets, sums, pool);
  }
  std::vector<double> values(numbers.size());
  const std::vector<double> mutual = mutual_sums(rows, pass, terms, pool);
  for (std::size_t i = 0; i < mutual.size(); ++i) values[numbers.find(terms.rows[i])] = mutual[i];
  add_term_sums<double>(rows, pass, terms, others, std::span(values).last(others.size()), pool);
  for (std::size_t t = 0; t < targets.size(); ++t) sums[t] += values[numbers.find(targets[t])];
}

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

/// w = Σ coefficient · row, in the rows' encoding.
class Normal {
 public:
  Normal(const EncodedRows<double>& rows, const Terms& terms)
      : common_(Eigen::VectorXd::Zero(static_cast<Eigen::Index>(rows.encoding()->columns.size()))) {
    std::size_t rare_entries = 0;
    for (const Index row : terms.rows) rare_entries += rows[row].rare.size;
    rare_numbers_ = ColumnTable(rare_entries);
    for (std::size_t i = 0; i < terms.rows.size(); ++i) {
      add(rows[terms.rows[i]], terms.coefficients[i]);
    }
  }

  [[nodiscard]] LinearFunction decode(const Encoding& encoding) const {
    LinearFunction function{.columns = encoding.columns,
                            .w = {common_.begin(), common_.end()},
                            .constant = -dot_dense(encoding.centres.data())};
    function.columns.insert(function.columns.end(), rare_columns_.begin(), rare_columns_.end());
    function.w.insert(function.w.end(), rare_.begin(), rare_.end());
    return function;
  }

  [[nodiscard]] double dot(const EncodedRow<double>& row) const {
    const auto& [values, slots, size] = row.common;
    double sum = 0;
    if (slots != nullptr) {
      for (std::size_t k = 0; k < size; ++k) sum += values[k] * common_[slots[k]];
    } else if (size > 0) {
      sum = dot_dense(values);
    }
    for (std::size_t k = 0; k < row.rare.size; ++k) {
      const Index number = rare_numbers_.find(row.rare.slots[k]);
      if (number != kNoIndex) sum += row.rare.values[k] * rare_[number];
    }
    return sum;
  }

 private:
  [[nodiscard]] double dot_dense(const double* values) const {
    return common_.dot(Eigen::VectorXd::Map(values, common_.size()));
  }

  void add(const EncodedRow<double>& row, double coefficient) {
    const auto& [values, slots, size] = row.common;
    for (Index k = 0; k < size; ++k) {
      common_[slots != nullptr ? slots[k] : k] += coefficient * values[k];
    }
    for (std::size_t k = 0; k < row.rare.size; ++k) {
      const Index number = rare_numbers_.add(row.rare.slots[k]);
      rare_columns_.resize(rare_numbers_.size(), row.rare.slots[k]);
      rare_.resize(rare_numbers_.size());
      rare_[number] += coefficient * row.rare.values[k];
    }
  }

  Eigen::VectorXd common_;
  ColumnTable rare_numbers_;
  std::vector<Index> rare_columns_;
  std::vector<double> rare_;
};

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
  const auto give_up = [&] { return should_give_up(Pass::reconstruction, pool.monitor()); };
  for_each_slice<float>(rows_, terms, pool, [&](const auto& slice, auto coefficients) {
    const BoundedExpansion expansion(*slice.rows, slice.members, coefficients, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto some = rows_.select<float>(targets.subspan(begin, end - begin), pool);
      expansion.add_to(*some.rows, some.members, sums.subspan(begin, end - begin),
                       errors.subspan(begin, end - begin), give_up);
    });
  });
}

LinearGram::LinearGram(const MatrixView& matrix, RowSource rows, ThreadPool& pool)
    : ComputedGram(std::move(rows), pool), matrix_(matrix) {}

const RowProducts& LinearGram::products(ThreadPool& pool) const {
  return products_.get(
      [&] { return std::make_unique<RowProducts>(matrix_, pool, find_centres(matrix_)); });
}

void LinearGram::add_sums(Pass /*pass*/, const Terms& terms, std::span<const Index> targets,
                          std::span<double> sums, ThreadPool& pool) const {
  std::optional<EncodedRows<double>> source;
  if (terms.source != nullptr)
    source.emplace(exact().encoding(), *terms.source, all_indices(terms.source->rows()), pool);
  const Normal w(source ? *source : exact(), terms);
  pool.run_ranges(targets.size(), 2048, [&](std::size_t begin, std::size_t end) {
    for (std::size_t t = begin; t < end; ++t) sums[t] += w.dot(exact()[targets[t]]);
  });
}

LinearFunction LinearGram::collapse(const Terms& terms) const {
  return Normal(exact(), terms).decode(*exact().encoding());
}

}  // namespace karush
