#include "kernel/gram/computed_gram.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "data/column_table.h"
#include "data/row_products.h"
#include "kernel/bounds/bounded_expansion.h"
#include "kernel/encoding/pack.h"
#include "kernel/encoding/row_source.h"
#include "kernel/functions/kernel.h"
#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// One thread takes this many targets at a time.
constexpr std::size_t kRangeRows = 4 * Pack<double>::kBatchRows;
/// The terms are taken in bands of up to this many. Where values are costly, the square of a band
/// with itself is taken in narrow bands in turn.
constexpr std::size_t kBandTerms = 5 * kRangeRows;
constexpr std::size_t kNarrowBandTerms = 2 * Pack<double>::kBatchRows;

/// The square of so many terms is computed whole.
std::size_t narrowest_band(const RowSource& source) {
  constexpr double kLeastWork = 64;
  return source.encoding()->work >= kLeastWork ? kNarrowBandTerms : kBandTerms;
}

/// Some rows with a coefficient and a sum for each.
struct Weighted {
  std::span<const Index> rows;
  std::span<const double> coefficients;
  std::span<double> sums;

  [[nodiscard]] Weighted slice(std::size_t first, std::size_t most = SIZE_MAX) const {
    return {slice_of(rows, first, most), slice_of(coefficients, first, most),
            slice_of(sums, first, most)};
  }
};

/// Adds each side's terms to the other's sums, computing each value once. With `and_square`, `rest`
/// starts with the band's own rows. `select` gives the rows, and `range` is one thread's share.
void add_cross_sums(const auto& select, Pass pass, Weighted band, Weighted rest, bool and_square,
                    std::size_t range, ThreadPool& pool) {
  if (rest.rows.empty()) return;
  const RowSource::Selection<double> own = select(band.rows);
  const Expansion<double> expansion(*own.rows, own.members, band.coefficients, 1, pool);
  // Each range has its own transposed sums, so threads cannot change the order of a sum.
  const std::size_t width = round_up(band.rows.size(), Pack<double>::kPanelWidth);
  Buffer<double> transposed;
  assign_zeros(transposed, divide_up(rest.rows.size(), range) * width);
  pool.run_ranges(rest.rows.size(), range, [&](std::size_t begin, std::size_t end) {
    const Weighted part = rest.slice(begin, end - begin);
    const RowSource::Selection<double> some = select(part.rows);
    const bool is_in_square = and_square && begin < band.rows.size();
    expansion.add_to(*some.rows, some.members, part.sums,
                     [&] { return should_give_up(pass, pool.monitor()); },
                     {.weights = part.coefficients,
                      .sums = is_in_square ? nullptr : &transposed[begin / range * width]});
  });
  for (std::size_t start = 0; start < transposed.size(); start += width) {
    for (std::size_t i = 0; i < band.sums.size(); ++i) band.sums[i] += transposed[start + i];
  }
}

/// Adds the terms' value at each of their own rows.
void add_mutual_sums(const RowSource& source, Pass pass, Weighted all, ThreadPool& pool) {
  const auto select = [&](std::span<const Index> rows) {
    return source.select<double>(rows, pool);
  };
  const std::size_t narrow = narrowest_band(source);
  for (std::size_t first = 0; first < all.rows.size(); first += kBandTerms) {
    const Weighted band = all.slice(first, kBandTerms);
    const auto own = select(band.rows);
    const auto of_band = [&](std::span<const Index> members) {
      return RowSource::Selection<double>{own.rows, members};
    };
    const Weighted square{own.members, band.coefficients, band.sums};
    for (std::size_t top = 0; top < band.rows.size(); top += narrow)
      add_cross_sums(of_band, pass, square.slice(top, narrow), square.slice(top), true,
                     Pack<double>::kBatchRows, pool);
    add_cross_sums(select, pass, band, all.slice(first + band.rows.size()), false, kRangeRows,
                   pool);
  }
}

/// Terms are taken in slices of this many, which bound the memory and reuse its pages.
template <class Real>
std::size_t slice_terms(const RowSource& rows) {
  return round_up(1'000'000 / (rows.encoding()->depth<Real>() + 1) + 1, 1024);
}

/// sums[t] += the terms' value at row `targets[t]`.
template <class Real>
void add_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                   std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  const auto give_up = [&] { return should_give_up(pass, pool.monitor()); };
  if (targets.empty()) return;
  std::optional<RowSource> other;
  if (terms.source != nullptr)
    other.emplace(rows.encoding(), *terms.source, all_indices(terms.source->rows()));
  const std::size_t size = slice_terms<Real>(rows);
  for (std::size_t first = 0; first < terms.rows.size(); first += size) {
    const auto slice =
        (other ? *other : rows).select<Real>(slice_of(std::span(terms.rows), first, size), pool);
    const Expansion<Real> expansion(*slice.rows, slice.members,
                                    slice_of(std::span(terms.coefficients), first, size), 1, pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto some = rows.select<Real>(targets.subspan(begin, end - begin), pool);
      expansion.add_to(*some.rows, some.members, sums.subspan(begin, end - begin), give_up);
    });
  }
}

/// The same in float64, for terms of the source's own rows. Packing a row costs as much as dozens
/// of its values, so the fewer rows are packed.
void add_plain_sums(const RowSource& rows, Pass pass, const Terms& terms,
                    std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  if (targets.empty() || targets.size() > kBandTerms || 2 * targets.size() > terms.rows.size() ||
      terms.rows.size() < kRangeRows)
    return add_term_sums<double>(rows, pass, terms, targets, sums, pool);
  const std::vector<double> zeros(targets.size());
  std::vector<double> unused(terms.rows.size());
  add_cross_sums([&](std::span<const Index> some) { return rows.select<double>(some, pool); }, pass,
                 {targets, zeros, sums}, {terms.rows, terms.coefficients, unused}, false,
                 kNarrowBandTerms, pool);
}

/// The same, for terms whose own rows may be among the targets. The kernel is symmetric, so each
/// value among those is computed once and used twice.
void add_own_term_sums(const RowSource& rows, Pass pass, const Terms& terms,
                       std::span<const Index> targets, std::span<double> sums, ThreadPool& pool) {
  // With few terms, or few relative to the targets, symmetry saves less than its bookkeeping costs.
  if (terms.rows.size() <= std::max(narrowest_band(rows), targets.size() / 4)) {
    return add_plain_sums(rows, pass, terms, targets, sums, pool);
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
    return add_plain_sums(rows, pass, terms, targets, sums, pool);
  }
  std::vector<double> values(numbers.size());
  std::vector<double> mutual(terms.rows.size());
  add_mutual_sums(rows, pass, {terms.rows, terms.coefficients, mutual}, pool);
  for (std::size_t i = 0; i < mutual.size(); ++i) values[numbers.find(terms.rows[i])] = mutual[i];
  add_plain_sums(rows, pass, terms, others, std::span(values).last(others.size()), pool);
  for (std::size_t t = 0; t < targets.size(); ++t) sums[t] += values[numbers.find(targets[t])];
}

/// Fewer rows than this cost next to nothing in float64.
constexpr std::size_t kFewestFloat32Rows = 256;

/// Whether the products and the kernel values are far from both ends of float32's range.
bool fits_float32(double largest_squared_norm, double largest_magnitude) {
  return largest_squared_norm <= 1e15 && largest_magnitude > 1e-6 && largest_magnitude < 1e6;
}

/// w = Σ coefficient · row, in the rows' encoding.
class Normal {
 public:
  Normal(const EncodedRows<double>& rows, const Terms& terms)
      : common_(Eigen::VectorXd::Zero(static_cast<Eigen::Index>(rows.encoding()->columns.size()))) {
    std::size_t rare_entries = 0;
    for (const Index row : terms.rows) rare_entries += rows[row].rare.size;
    rare_numbers_ = ColumnTable(rare_entries);
    for (std::size_t i = 0; i < terms.rows.size(); ++i)
      add_scattered(rows[terms.rows[i]], terms.coefficients[i]);
    if (!rows.encoding()->has_slots()) add_dense(rows, terms);
  }

  [[nodiscard]] LinearFunction decode(const Encoding& encoding) const {
    LinearFunction function{
        .columns = encoding.columns,
        .w = {common_.begin(), common_.end()},
        .constant = -dot_dense(encoding.centres.data()),
        .constant_terms = common_.cwiseAbs().dot(
            Eigen::VectorXd::Map(encoding.centres.data(), common_.size()).cwiseAbs())};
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

  void add_dense(const EncodedRows<double>& rows, const Terms& terms) {
    for (std::size_t first = 0; first < terms.rows.size(); first += simd::kLinesTogether) {
      simd::Lines<double, double> lines{};
      for (std::size_t k = 0; k < simd::kLinesTogether; ++k) {
        const std::size_t i = std::min(first + k, terms.rows.size() - 1);
        lines.values[k] = rows[terms.rows[i]].common.values;
        if (i == first + k) lines.factors[k] = terms.coefficients[i];
      }
      simd::routines<double>().add_lines(lines, common_.size(), common_.data(), nullptr);
    }
  }

  void add_scattered(const EncodedRow<double>& row, double coefficient) {
    const auto& [values, slots, size] = row.common;
    for (Index k = 0; k < size && slots != nullptr; ++k)
      common_[slots[k]] += coefficient * values[k];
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
  largest_squared_norm_ = magnitudes_.empty() ? 0 : std::ranges::max(magnitudes_);
  const double largest = encoding.magnitude(largest_squared_norm_);
  if (!std::isfinite(8 * largest * largest)) refuse_overflow();
  pool.run_ranges(magnitudes_.size(), 4096, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) magnitudes_[i] = encoding.magnitude(magnitudes_[i]);
  });
  has_float32_ = rows_.size() >= kFewestFloat32Rows && fits_float32(largest_squared_norm_, largest);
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
  return has_float32_ && has_sum_bound(*rows_.encoding());
}

BoundedSums ComputedGram::bounded_sums(const Terms& terms, std::span<const Index> targets,
                                       ThreadPool& pool) const {
  const auto give_up = [&] { return should_give_up(Pass::reconstruction, pool.monitor()); };
  const std::vector<double> zeros(targets.size());
  BoundedSums sums{.values = zeros, .errors = zeros, .distances = zeros};
  const std::size_t slice = slice_terms<float>(rows_);
  for (std::size_t first = 0; first == 0 || first < terms.rows.size(); first += slice) {
    const auto rows = slice_of(std::span(terms.rows), first, slice);
    const auto coefficients = slice_of(std::span(terms.coefficients), first, slice);
    const BoundedExpansion expansion(
        rows_, {{{rows.begin(), rows.end()}, {0}, {coefficients.begin(), coefficients.end()}}},
        pool);
    pool.run_ranges(targets.size(), kRangeRows, [&](std::size_t begin, std::size_t end) {
      if (give_up()) return;
      const auto part = [&](auto& all) { return std::span(all).subspan(begin, end - begin); };
      const auto some = rows_.select<float>(part(targets), pool);
      expansion.add_to(*some.rows, some.members, part(sums.values), part(sums.errors), give_up);
      for (std::size_t t = begin; t < end; ++t)
        sums.distances[t] = feature_distance(*rows_.encoding(), some[t - begin]);
    });
  }
  return sums;
}

Interval ComputedGram::value_range() const {
  const Encoding& encoding = *rows_.encoding();
  if (takes_distances(encoding.kernel)) return {0, 1};
  // No value of a semi-definite matrix exceeds its diagonal. Quantising adds less than half of this
  // share to a norm, and the other half covers float32's rounding.
  const double growth = 1 + std::sqrt(static_cast<double>(encoding.columns.size())) / 32'000;
  const double argument = encoding.factor * largest_squared_norm_ * growth * growth;
  const double largest = std::pow(magnitude_of(encoding.kernel, argument), 2);
  return {-largest, largest};
}

LinearGram::LinearGram(const MatrixView& matrix, RowSource rows, ThreadPool& pool)
    : ComputedGram(std::move(rows), pool), matrix_(matrix) {}

LinearGram::~LinearGram() = default;

const RowProducts& LinearGram::products(ThreadPool& pool) const {
  return products_.get(
      [&] { return std::make_unique<RowProducts>(matrix_, pool, find_centres(matrix_)); });
}

void LinearGram::add_sums(Pass /*pass*/, const Terms& terms, std::span<const Index> targets,
                          std::span<double> sums, ThreadPool& pool) const {
  if (terms.rows.empty()) return;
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
