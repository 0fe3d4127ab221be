#include "kernel/gram/cache.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "base/numbers.h"
#include "kernel/bounds/sum_bound.h"
#include "kernel/encoding/pack.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

/// One thread takes this many values of each line at a time.
constexpr std::size_t kRangeValues = 2048;

template <class Stored>
class KernelCache : public Gram {
  static constexpr bool kIsExact = std::is_same_v<Stored, double>;
  static constexpr bool kIsFixed = std::is_integral_v<Stored>;
  /// The precision of the products.
  using Real = std::conditional_t<kIsExact, double, float>;

 public:
  KernelCache(const CachePolicy& policy, const ComputedGram& gram, std::vector<Index> rows,
              ThreadPool& pool)
      : gram_(gram),
        rows_(std::move(rows)),
        positions_(rows_),
        stride_(odd_stride<Stored>(rows_.size())),
        is_whole_(policy.lines == CachePolicy::Lines::all),
        lines_(rows_.size()) {
    if constexpr (kIsFixed) {
      step_ = fixed_point_step(gram.value_range());
      lowest_ = gram.value_range().lowest;
    } else if (is_whole_) {
      Buffer<Stored> table(rows_.size() * stride_);
      gram.fill(rows_, square_at(table.data(), rows_.size()), pool);
      if (!pool.monitor().stopped()) keep(rows_, std::move(table));
    }
    room_ = std::clamp<double>(policy.bytes / (stride_ * sizeof(Stored)), 0, rows_.size());
  }

  [[nodiscard]] double magnitude(Index row) const override { return gram_.magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] bool is_stored() const override { return kIsExact && is_whole_; }
  [[nodiscard]] bool is_quantised() const override { return !kIsExact && gram_.is_quantised(); }
  [[nodiscard]] bool has_bounded_sums() const override { return is_quantised(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }
  [[nodiscard]] LinearFunction collapse(const Terms& terms) const override {
    return gram_.collapse(terms);
  }
  [[nodiscard]] const LinearGram* linear() const override { return gram_.linear(); }

  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override {
    fill_from_lines(rows, tile, pool);
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    kIsExact ? fill_from_lines(rows, tile, pool) : gram_.fill(rows, tile, pool);
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    if (!kIsExact && pass != Pass::float32) return gram_.add_sums(pass, terms, targets, sums, pool);
    if (!is_whole_) admit(terms.rows, targets.size(), pass, pool);
    const auto [known, others] = split(terms);
    if (!others.rows.empty()) gram_.add_sums(pass, others, targets, sums, pool);
    const std::vector<double> values = sum_lines(known, positions_of(targets), false, pool).values;
    for (std::size_t t = 0; t < sums.size(); ++t) sums[t] += values[t];
  }

  [[nodiscard]] BoundedSums bounded_sums(const Terms& terms, std::span<const Index> targets,
                                         ThreadPool& pool) const override {
    // Storage moves a value by half a step at most. The rest covers float32's roundings of the
    // whole range, in storing a value and in forming its term.
    const double storage = kIsFixed ? 0.54 * step_ : 0;
    // More than float32 loses to underflow, for coefficients of at most 1.
    constexpr double kLeastTerm = 1e-18;
    auto [known, others] = split(terms);
    BoundedSums sums = gram_.bounded_sums(others, targets, pool);
    if (known.rows.empty()) return sums;
    auto beta = Eigen::ArrayXd::Map(known.coefficients.data(), std::ssize(known.rows));
    const double unit = std::max(beta.abs().maxCoeff(), std::numeric_limits<double>::min());
    beta /= unit;
    const double length = beta.matrix().norm();
    const double lost = kLeastTerm * static_cast<double>(beta.size());
    const double stored = storage * beta.abs().sum() + lost;
    const LineSums lines = sum_lines(known, positions_of(targets), true, pool);
    const SumBound bound(gram_.rows(), known.rows, pool);
    pool.run_ranges(
        targets.size(), simd::kPanelWidth<float>, [&](std::size_t begin, std::size_t end) {
          const auto some =
              gram_.rows().template select<float>(targets.subspan(begin, end - begin), pool);
          const SumBound::Factors factors = bound.at(*some.rows, some.members);
          for (std::size_t t = begin; t < end; ++t) {
            const double size = std::sqrt(lines.squares[t]) + storage * length + lost;
            const double norm = std::sqrt(some[t - begin].squared_norm);
            sums.values[t] += unit * lines.values[t];
            sums.errors[t] += unit * (factors.error(norm, size, length) + stored);
          }
        });
    return sums;
  }

 private:
  struct LineSums {
    std::vector<double> values;
    std::vector<double> squares;
  };

  /// The terms that have a line, and the others.
  [[nodiscard]] std::array<Terms, 2> split(const Terms& terms) const {
    std::array<Terms, 2> parts;
    parts[0].rows.reserve(terms.rows.size());
    parts[0].coefficients.reserve(terms.rows.size());
    for (std::size_t i = 0; i < terms.rows.size(); ++i)
      parts[line_of(terms.rows[i]) == nullptr].add(terms.rows[i], terms.coefficients[i]);
    return parts;
  }

  /// The sum of the terms at each position, and that of their squares if wanted. Requires that they
  /// have lines.
  [[nodiscard]] LineSums sum_lines(const Terms& terms, std::span<const Index> positions,
                                   bool with_squares, ThreadPool& pool) const {
    // Whole lines are read in vectors, which is faster than picking out a part of their values.
    const bool picks = positions.size() * (32 / sizeof(Stored)) < rows_.size();
    const std::size_t size = picks ? positions.size() : rows_.size();
    LineSums sums{std::vector<double>(size), std::vector<double>(with_squares ? size : 0)};
    pool.run_ranges(size, kRangeValues, [&](std::size_t begin, std::size_t end) {
      const std::size_t count = end - begin;
      Buffer<Stored> picked(picks ? simd::kLinesTogether * count : 0);
      for (std::size_t first = 0; first < terms.rows.size(); first += simd::kLinesTogether) {
        simd::Lines<Stored, Real> lines = lines_from(terms, first, picks ? 0 : begin);
        if (picks) pick_values(lines, positions.subspan(begin, count), picked.data());
        add_lines()(lines, count, &sums.values[begin],
                    with_squares ? &sums.squares[begin] : nullptr);
      }
    });
    if (picks) return sums;
    if (with_squares) sums.squares = values_at(sums.squares, positions);
    return {values_at(sums.values, positions), std::move(sums.squares)};
  }

  /// The next terms' lines, from position `begin` on. Past the last term, the factors are 0.
  [[nodiscard]] simd::Lines<Stored, Real> lines_from(const Terms& terms, std::size_t first,
                                                     std::size_t begin) const {
    simd::Lines<Stored, Real> lines{};
    for (std::size_t k = 0; k < simd::kLinesTogether; ++k) {
      if (first + k >= terms.rows.size()) {
        lines.values[k] = lines.values[0];
        continue;
      }
      lines.values[k] = line_of(terms.rows[first + k]) + begin;
      lines.factors[k] = static_cast<Real>(step_ * terms.coefficients[first + k]);
      lines.offsets[k] = static_cast<Real>(lowest_ * terms.coefficients[first + k]);
    }
    return lines;
  }

  /// Replaces each line by a copy of its values at the positions.
  static void pick_values(simd::Lines<Stored, Real>& lines, std::span<const Index> positions,
                          Stored* copies) {
    for (const Stored*& line : lines.values) {
      for (std::size_t t = 0; t < positions.size(); ++t) copies[t] = line[positions[t]];
      line = std::exchange(copies, copies + positions.size());
    }
  }

  static simd::AddLines<Stored, Real> add_lines() {
    if constexpr (kIsFixed) {
      return simd::routines<Real>().add_short_lines;
    } else {
      return simd::routines<Real>().add_lines;
    }
  }

  /// Null for a row without a line.
  [[nodiscard]] const Stored* line_of(Index row) const { return lines_[positions_.find(row)]; }

  [[nodiscard]] std::vector<Index> positions_of(std::span<const Index> rows) const {
    return mapped(rows, [&](Index row) { return positions_.find(row); });
  }

  void keep(std::span<const Index> rows, Buffer<Stored> lines) const {
    for (std::size_t i = 0; i < rows.size(); ++i)
      lines_[positions_.find(rows[i])] = &lines[i * stride_];
    storage_.push_back(std::move(lines));
  }

  /// Asks for the `next` line's values too, as the processor cannot foresee scattered reads.
  template <class Value>
  void read_values(const Stored* line, const Stored* next, std::span<const Index> positions,
                   Value* values) const {
    const auto step = static_cast<Value>(step_);
    const auto lowest = static_cast<Value>(lowest_);
    for (std::size_t j = 0; j < positions.size(); ++j) {
      __builtin_prefetch(next + positions[j], 0, 2);
      values[j] =
          kIsFixed ? step * line[positions[j]] + lowest : static_cast<Value>(line[positions[j]]);
    }
  }

  /// Computes only the square of the rows that have no line.
  template <class Value>
  void fill_from_lines(std::span<const Index> rows, simd::Block<Value> tile,
                       ThreadPool& pool) const {
    constexpr std::size_t kRangeLines = 32;
    const auto out = [&](Index i) { return tile.values + i * tile.stride; };
    const std::vector<Index> positions = positions_of(rows);
    // Numbers of the tile's lines.
    std::vector<Index> known;
    known.reserve(rows.size());
    std::vector<Index> fresh;
    for (Index i = 0; i < rows.size(); ++i) {
      (lines_[positions[i]] != nullptr ? known : fresh).push_back(i);
      std::fill(out(i) + rows.size(), out(i) + tile.width, Value{0});
    }
    if (known.empty()) return gram_.fill(rows, tile, pool);
    Buffer<Value> storage(fresh.size() * odd_stride<Value>(fresh.size()));
    const simd::Block<Value> square = square_at(storage.data(), fresh.size());
    if (!fresh.empty()) gram_.fill(values_at(rows, fresh), square, pool);
    if (pool.monitor().stopped()) return;

    pool.run_ranges(known.size(), kRangeLines, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        read_values(lines_[positions[known[k]]], lines_[positions[known[std::min(k + 1, end - 1)]]],
                    positions, out(known[k]));
      }
    });
    pool.run_ranges(fresh.size(), kRangeLines, [&](std::size_t begin, std::size_t end) {
      for (const Index j : known) {
        for (std::size_t f = begin; f < end; ++f) out(fresh[f])[j] = out(j)[fresh[f]];
      }
      for (std::size_t f = begin; f < end; ++f) {
        for (std::size_t g = 0; g < fresh.size(); ++g)
          out(fresh[f])[fresh[g]] = square.values[f * square.stride + g];
      }
    });
  }

  /// Computes and keeps the missing lines of these rows, as far as there is room.
  void admit(std::span<const Index> rows, std::size_t targets, Pass pass, ThreadPool& pool) const {
    constexpr std::size_t kSliceLines = 1024;
    std::vector<Index> missing;
    for (const Index row : rows) {
      if (missing.size() < room_ && line_of(row) == nullptr) missing.push_back(row);
    }
    // Even one line costs a panel's products with all rows, so a few wait while most rows are
    // shrunk.
    if (missing.size() < simd::kPanelWidth<Real> && 2 * targets < rows_.size()) return;
    for (std::size_t first = 0; first < missing.size(); first += kSliceLines) {
      const auto slice = slice_of(std::span(missing), first, kSliceLines);
      Buffer<Stored> lines(slice.size() * stride_);
      compute_lines(slice, lines.data(), pass, pool);
      if (should_give_up(pass, pool.monitor())) return;
      room_ -= slice.size();
      if (room_ == 0) stretches_.clear();
      keep(slice, std::move(lines));
    }
  }

  /// Some positions of a line, with their rows.
  struct Stretch {
    std::vector<Index> positions;
    Pack<Real> pack;
  };

  /// Packs the rows whose values new lines compute. Those of the others are fetched.
  void pack_positions(ThreadPool& pool) const {
    // Below this, computing a value is faster than fetching it from another line.
    constexpr double kLeastWorkToFetch = 500;
    // Packing again pays once so large a share of the packed rows have lines.
    constexpr double kStaleShare = 0.15;
    constexpr std::size_t kStretchRows = 256;
    std::vector<Index> known;
    std::vector<Index> fresh;
    for (Index position = 0; position < rows_.size(); ++position) {
      const bool is_known = work_per_value() >= kLeastWorkToFetch && lines_[position] != nullptr;
      (is_known ? known : fresh).push_back(position);
    }
    const auto packed = static_cast<double>(rows_.size() - fetched_.size());
    if (!stretches_.empty() && static_cast<double>(fresh.size()) > (1 - kStaleShare) * packed)
      return;
    fetched_ = std::move(known);
    stretches_.resize(divide_up(fresh.size(), kStretchRows));
    pool.run(stretches_.size(), [&](std::size_t s) {
      const auto positions = slice_of(std::span(fresh), s * kStretchRows, kStretchRows);
      const std::vector<Index> rows = values_at(rows_, positions);
      const auto some = gram_.rows().template select<Real>(rows, pool);
      stretches_[s] = {};  // So that the new pack can have its pages.
      stretches_[s] = {{positions.begin(), positions.end()}, Pack<Real>(*some.rows, some.members)};
    });
  }

  void compute_lines(std::span<const Index> newcomers, Stored* lines, Pass pass,
                     ThreadPool& pool) const {
    pack_positions(pool);
    const auto selection = gram_.rows().template select<Real>(newcomers, pool);
    pool.run(stretches_.size(), [&](std::size_t s) {
      if (!should_give_up(pass, pool.monitor())) compute_at(stretches_[s], selection, lines);
    });
    // The matrix is symmetric, so the other values are in the lines that are already there.
    const std::vector<Index> own = positions_of(newcomers);
    constexpr std::size_t kTogether = 32;
    constexpr std::size_t kAhead = 4;
    pool.run_ranges(fetched_.size(), kTogether, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        const Index ahead = own[std::min(i + kAhead, own.size() - 1)];
        for (const Index position : std::span(fetched_).subspan(begin, end - begin)) {
          __builtin_prefetch(lines_[position] + ahead);
          lines[i * stride_ + position] = lines_[position][own[i]];
        }
      }
    });
  }

  /// Writes the newcomers' values in a stretch of their lines.
  void compute_at(const Stretch& stretch, const RowSource::Selection<Real>& newcomers,
                  Stored* lines) const {
    constexpr std::size_t kBatchRows = Pack<Real>::kBatchRows;
    const auto& [positions, pack] = stretch;
    Buffer<Real> values(kBatchRows * pack.width());
    std::vector<Stored> stored(pack.size());
    const bool is_one_run = positions.back() - positions.front() < positions.size();
    for (std::size_t top = 0; top < newcomers.members.size(); top += kBatchRows) {
      const typename Pack<Real>::Batch batch(*newcomers.rows,
                                             slice_of(newcomers.members, top, kBatchRows));
      for (std::size_t first = 0; first < pack.size(); first += pack.strip_width())
        pack.evaluate(batch, first, &values[first], pack.width());
      for (std::size_t r = 0; r < batch.size; ++r) {
        Stored* line = lines + (top + r) * stride_;
        store(&values[r * pack.width()], pack.size(),
              is_one_run ? line + positions[0] : stored.data());
        for (std::size_t c = 0; c < pack.size() && !is_one_run; ++c) line[positions[c]] = stored[c];
      }
    }
  }

  void store(const Real* values, std::size_t size, Stored* out) const {
    const auto scale = static_cast<Real>(1 / step_);
    const auto offset = static_cast<Real>(0.5 - lowest_ / step_);
    for (std::size_t c = 0; c < size; ++c)
      out[c] = static_cast<Stored>(kIsFixed ? scale * values[c] + offset : values[c]);
  }

  const ComputedGram& gram_;
  std::vector<Index> rows_;
  /// Where each row's value stands in a line.
  ColumnTable positions_;
  std::size_t stride_;
  bool is_whole_;
  /// A stored number s stands for `lowest_` + s · `step_`.
  double lowest_ = 0;
  double step_ = 1;
  /// By position.
  mutable std::vector<const Stored*> lines_;
  mutable std::vector<Buffer<Stored>> storage_;
  /// Each position is in one of these, once a line has been computed.
  mutable std::vector<Stretch> stretches_;
  mutable std::vector<Index> fetched_;
  /// How many more lines there may be.
  mutable std::size_t room_ = 0;
};

}  // namespace

std::unique_ptr<Gram> make_cache(const CachePolicy& policy, const Gram& gram,
                                 std::vector<Index> rows, ThreadPool& pool) {
  if (policy.lines == CachePolicy::Lines::none) return nullptr;
  const auto make = [&]<class Stored>(Stored /*kind*/) -> std::unique_ptr<Gram> {
    return std::make_unique<KernelCache<Stored>>(policy, *gram.computed(), std::move(rows), pool);
  };
  if (policy.values == CachePolicy::Values::fixed_point) return make(std::uint16_t{});
  return policy.values == CachePolicy::Values::float64 ? make(double{}) : make(float{});
}

}  // namespace karush
