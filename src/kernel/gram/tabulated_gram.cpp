#include "kernel/gram/tabulated_gram.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/buffer.h"
#include "data/column_table.h"

namespace karush {
namespace {

class TabulatedGram : public Gram {
 public:
  TabulatedGram(const Gram& gram, std::span<const Index> rows, ThreadPool& pool)
      : gram_(gram),
        positions_(rows),
        stride_(round_up(rows.size(), simd::kPanelWidth<float>)),
        values_(rows.size() * stride_) {
    gram.fill(rows, simd::Block<float>{values_.data(), rows.size(), stride_, stride_}, pool);
  }

  [[nodiscard]] double magnitude(Index row) const override { return gram_.magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return true; }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }

  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override {
    const std::vector<Index> positions = positions_of(rows);
    pool.run_ranges(rows.size(), 32, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const float* line = &values_[positions[i] * stride_];
        float* out = tile.values + i * tile.stride;
        // The processor cannot foresee scattered reads, so the next line is fetched in order.
        const float* next = &values_[positions[std::min(i + 1, end - 1)] * stride_];
        const std::size_t step = divide_up(stride_, positions.size());
        for (std::size_t j = 0; j < positions.size(); ++j) {
          __builtin_prefetch(next + std::min(j * step, stride_ - 1), 0, 2);
          out[j] = line[positions[j]];
        }
        std::fill_n(out + rows.size(), tile.width - rows.size(), 0.0F);
      }
    });
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    gram_.fill(rows, tile, pool);
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    if (pass != Pass::float32) return gram_.add_sums(pass, terms, targets, sums, pool);
    const std::vector<Index> lines = positions_of(terms.rows);
    const std::vector<Index> positions = positions_of(targets);
    if (4 * targets.size() < positions_.size()) {
      return add_lines(
          lines, terms.coefficients, [&](std::size_t t) { return positions[t]; }, sums, pool);
    }
    // Whole lines are read in vectors, which is faster than picking out many of their values.
    std::vector<double> all(positions_.size());
    add_lines(lines, terms.coefficients, std::identity{}, all, pool);
    for (std::size_t t = 0; t < sums.size(); ++t) sums[t] += all[positions[t]];
  }

 private:
  [[nodiscard]] std::vector<Index> positions_of(std::span<const Index> rows) const {
    std::vector<Index> positions(rows.size());
    std::ranges::transform(rows, positions.begin(),
                           [&](Index row) { return positions_.find(row); });
    return positions;
  }

  /// sums[t] += Σ coefficients[i] · (line lines[i] at `position(t)`). A few lines at a time are
  /// added in float32, and those sums in float64.
  template <class Position>
  void add_lines(std::span<const Index> lines, std::span<const double> coefficients,
                 const Position& position, std::span<double> sums, ThreadPool& pool) const {
    constexpr std::size_t kTogether = 8;
    pool.run_ranges(sums.size(), 2048, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = 0; first < lines.size(); first += kTogether) {
        std::array<const float*, kTogether> line{};
        std::array<float, kTogether> factor{};
        for (std::size_t k = 0; k < kTogether; ++k) {
          line[k] = &values_[lines[std::min(first + k, lines.size() - 1)] * stride_];
          if (first + k < lines.size()) factor[k] = static_cast<float>(coefficients[first + k]);
        }
        for (std::size_t t = begin; t < end; ++t) {
          float sum = 0;
          for (std::size_t k = 0; k < kTogether; ++k) sum += factor[k] * line[k][position(t)];
          sums[t] += sum;
        }
      }
    });
  }

  const Gram& gram_;
  ColumnTable positions_;
  std::size_t stride_;
  Buffer<float> values_;
};

}  // namespace

std::unique_ptr<Gram> make_tabulated_gram(const Gram& gram, std::span<const Index> rows,
                                          double uses, double bytes, ThreadPool& pool) {
  // In the units of `work_per_value`: reading a value from memory, and first writing it there.
  constexpr double kReadWork = 24;
  constexpr double kWriteWork = 60;
  const double work = gram.work_per_value();
  const auto size = static_cast<double>(rows.size());
  const bool pays = uses * (work - kReadWork) > work / 2 + kWriteWork;
  if (!pays || size * size * sizeof(float) > bytes) return nullptr;
  if (!gram.has_float32() || pool.device() != Device::cpu) return nullptr;
  return std::make_unique<TabulatedGram>(gram, rows, pool);
}

}  // namespace karush
