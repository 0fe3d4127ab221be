#include "kernel/gram/cache.h"

#include <algorithm>
#include <array>
#include <functional>
#include <type_traits>
#include <utility>

#include "kernel/encoding/pack.h"

namespace karush {
namespace {

/// sums[t] += Σ coefficients[i] · lines[i][position(t)]. A few lines at a time are added in their
/// own precision, and those sums in float64.
template <class Real, class Position>
void add_lines(std::span<const Real* const> lines, std::span<const double> coefficients,
               const Position& position, std::span<double> sums, ThreadPool& pool) {
  constexpr std::size_t kTogether = 8;  // Their reads from memory overlap.
  constexpr std::size_t kRangeBytes = 8192;
  pool.run_ranges(sums.size(), kRangeBytes / sizeof(Real), [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = 0; first < lines.size(); first += kTogether) {
      std::array<const Real*, kTogether> line{};
      std::array<Real, kTogether> factor{};
      for (std::size_t k = 0; k < kTogether; ++k) {
        line[k] = lines[std::min(first + k, lines.size() - 1)];
        if (first + k < lines.size()) factor[k] = static_cast<Real>(coefficients[first + k]);
      }
      double* __restrict out = sums.data();
      for (std::size_t t = begin; t < end; ++t) {
        Real sum = 0;
        for (std::size_t k = 0; k < kTogether; ++k) sum += factor[k] * line[k][position(t)];
        out[t] += sum;
      }
    }
  });
}

template <class Real>
class KernelCache : public Gram {
 public:
  KernelCache(const CachePolicy& policy, const ComputedGram& gram, std::vector<Index> rows,
              ThreadPool& pool)
      : gram_(gram),
        rows_(std::move(rows)),
        positions_(rows_),
        stride_(odd_stride<Real>(rows_.size())),
        lines_(rows_.size()) {
    if (policy.lines == CachePolicy::Lines::on_demand) {
      room_ = std::clamp<double>(policy.bytes / (stride_ * sizeof(Real)), 0, rows_.size());
      return;
    }
    Buffer<Real> table(rows_.size() * stride_);
    gram.fill(rows_, square_at(table.data(), rows_.size()), pool);
    if (!pool.monitor().stopped()) keep(rows_, std::move(table));
  }

  [[nodiscard]] double magnitude(Index row) const override { return gram_.magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }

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
    admit(terms.rows, pass, pool);
    Terms others;
    std::vector<const Real*> lines;
    std::vector<double> coefficients;
    for (std::size_t i = 0; i < terms.rows.size(); ++i) {
      if (const Real* line = line_of(terms.rows[i])) {
        lines.push_back(line);
        coefficients.push_back(terms.coefficients[i]);
      } else {
        others.add(terms.rows[i], terms.coefficients[i]);
      }
    }
    gram_.add_sums(pass, others, targets, sums, pool);
    const std::vector<Index> positions = positions_of(targets);
    const auto position = [&](std::size_t t) { return positions[t]; };
    // Whole lines are read in vectors, which is faster than picking out a quarter of their values.
    if (4 * targets.size() < rows_.size())
      return add_lines<Real>(lines, coefficients, position, sums, pool);
    std::vector<double> all(rows_.size());
    add_lines<Real>(lines, coefficients, std::identity{}, all, pool);
    for (std::size_t t = 0; t < sums.size(); ++t) sums[t] += all[positions[t]];
  }

  [[nodiscard]] bool has_bounded_sums() const override {
    return !kIsExact && gram_.has_bounded_sums();
  }
  void add_bounded_sums(const Terms& terms, std::span<const Index> targets, std::span<double> sums,
                        std::span<double> errors, ThreadPool& pool) const override {
    gram_.add_bounded_sums(terms, targets, sums, errors, pool);
  }

 private:
  static constexpr bool kIsExact = std::is_same_v<Real, double>;

  /// Null for a row without a line.
  [[nodiscard]] const Real* line_of(Index row) const { return lines_[positions_.find(row)]; }

  [[nodiscard]] std::vector<Index> positions_of(std::span<const Index> rows) const {
    std::vector<Index> positions(rows.size());
    std::ranges::transform(rows, positions.begin(),
                           [&](Index row) { return positions_.find(row); });
    return positions;
  }

  void keep(std::span<const Index> rows, Buffer<Real> lines) const {
    for (std::size_t i = 0; i < rows.size(); ++i)
      lines_[positions_.find(rows[i])] = &lines[i * stride_];
    storage_.push_back(std::move(lines));
  }

  /// Computes only the square of the rows that have no line.
  template <class Value>
  void fill_from_lines(std::span<const Index> rows, simd::Block<Value> tile,
                       ThreadPool& pool) const {
    constexpr std::size_t kRangeLines = 32;
    const auto out = [&](Index i) { return tile.values + i * tile.stride; };
    // Numbers of the tile's lines.
    std::vector<Index> known;
    std::vector<Index> fresh;
    std::vector<Index> fresh_rows;
    for (Index i = 0; i < rows.size(); ++i) {
      (line_of(rows[i]) != nullptr ? known : fresh).push_back(i);
      if (line_of(rows[i]) == nullptr) fresh_rows.push_back(rows[i]);
      std::fill(out(i) + rows.size(), out(i) + tile.width, Value{0});
    }
    if (known.empty()) return gram_.fill(rows, tile, pool);
    Buffer<Value> storage(fresh.size() * odd_stride<Value>(fresh.size()));
    const simd::Block<Value> square = square_at(storage.data(), fresh.size());
    gram_.fill(fresh_rows, square, pool);
    if (pool.monitor().stopped()) return;

    const std::vector<Index> positions = positions_of(rows);
    pool.run_ranges(known.size(), kRangeLines, [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const Real* line = lines_[positions[known[k]]];
        // The processor cannot foresee scattered reads.
        const Real* next = lines_[positions[known[std::min(k + 1, end - 1)]]];
        Value* values = out(known[k]);
        for (std::size_t j = 0; j < positions.size(); ++j) {
          __builtin_prefetch(next + positions[j], 0, 2);
          values[j] = static_cast<Value>(line[positions[j]]);
        }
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
  void admit(std::span<const Index> rows, Pass pass, ThreadPool& pool) const {
    constexpr std::size_t kSliceLines = 1024;
    std::vector<Index> missing;
    for (const Index row : rows) {
      if (missing.size() < room_ && line_of(row) == nullptr) missing.push_back(row);
    }
    for (std::size_t first = 0; first < missing.size(); first += kSliceLines) {
      const auto slice = slice_of(std::span(missing), first, kSliceLines);
      Buffer<Real> lines(slice.size() * stride_);
      compute_lines(slice, lines.data(), pass, pool);
      if (should_give_up(pass, pool.monitor())) return;
      room_ -= slice.size();
      keep(slice, std::move(lines));
    }
  }

  /// The few newcomers are packed, and all the rows pass by them, so the values come transposed.
  void compute_lines(std::span<const Index> newcomers, Real* lines, Pass pass,
                     ThreadPool& pool) const {
    constexpr std::size_t kBatchRows = Pack<Real>::kBatchRows;
    const auto packed = gram_.rows().template select<Real>(newcomers, pool);
    const auto parts = Pack<Real>::in_parts(*packed.rows, packed.members, pool);
    pool.run_ranges(rows_.size(), 4 * kBatchRows, [&](std::size_t begin, std::size_t end) {
      if (should_give_up(pass, pool.monitor())) return;
      const auto some =
          gram_.rows().template select<Real>(std::span(rows_).subspan(begin, end - begin), pool);
      Buffer<Real> values;
      Real* part_lines = lines + begin;
      for (const Pack<Real>& part : parts) {
        const std::size_t strip = part.strip_width();
        values.resize(kBatchRows * strip);
        for (std::size_t top = 0; top < some.members.size(); top += kBatchRows) {
          const typename Pack<Real>::Batch batch(*some.rows,
                                                 slice_of(some.members, top, kBatchRows));
          for (std::size_t first = 0; first < part.size(); first += strip) {
            part.evaluate(batch, first, values.data(), strip);
            for (std::size_t c = first; c < std::min(first + strip, part.size()); ++c) {
              for (std::size_t r = 0; r < batch.size; ++r)
                part_lines[c * stride_ + top + r] = values[r * strip + c - first];
            }
          }
        }
        part_lines += part.size() * stride_;
      }
    });
  }

  const ComputedGram& gram_;
  std::vector<Index> rows_;
  /// Where each row's value stands in a line.
  ColumnTable positions_;
  std::size_t stride_;
  /// By position.
  mutable std::vector<const Real*> lines_;
  mutable std::vector<Buffer<Real>> storage_;
  /// How many more lines there may be.
  mutable std::size_t room_ = 0;
};

}  // namespace

std::unique_ptr<Gram> make_cache(const CachePolicy& policy, const Gram& gram,
                                 std::vector<Index> rows, ThreadPool& pool) {
  if (policy.lines == CachePolicy::Lines::none) return nullptr;
  if (policy.in_float64)
    return std::make_unique<KernelCache<double>>(policy, *gram.computed(), std::move(rows), pool);
  return std::make_unique<KernelCache<float>>(policy, *gram.computed(), std::move(rows), pool);
}

}  // namespace karush
