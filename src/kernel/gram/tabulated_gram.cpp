#include "kernel/gram/tabulated_gram.h"

#include <algorithm>

#include "base/buffer.h"
#include "kernel/gram/gram_view.h"
#include "kernel/gram/line_sums.h"

namespace karush {
namespace {

class TabulatedGram : public GramView {
 public:
  TabulatedGram(const Gram& gram, std::span<const Index> rows, ThreadPool& pool)
      : GramView(gram, rows),
        stride_(round_up(rows.size(), simd::kPanelWidth<float>)),
        values_(rows.size() * stride_) {
    gram.fill(rows, simd::Block<float>{values_.data(), rows.size(), stride_, stride_}, pool);
  }

  using GramView::fill;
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

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    if (pass != Pass::float32) return gram().add_sums(pass, terms, targets, sums, pool);
    std::vector<const float*> lines(terms.rows.size());
    std::ranges::transform(terms.rows, lines.begin(),
                           [&](Index row) { return &values_[position_of(row) * stride_]; });
    add_line_sums<float>(lines, terms.coefficients, size(), positions_of(targets), sums, pool);
  }

 private:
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
