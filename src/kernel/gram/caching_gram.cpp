#include "kernel/gram/caching_gram.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "kernel/encoding/pack.h"
#include "kernel/gram/computed_gram.h"
#include "kernel/gram/line_cache.h"

namespace karush {
namespace {

/// In `Encoding::work`. Below it, recomputing a value is faster than paging in memory for it.
constexpr double kLeastWork = 192;
/// With this many rows, lines come from main memory, and moving them costs more than a second pass
/// in float64, unless a value costs this much work.
constexpr std::size_t kFewestRowsForFloat32Lines = 6000;
constexpr double kMostWorkForFloat32Lines = 1200;
/// So many lines are read together when their values are copied across the diagonal.
constexpr std::size_t kGatherLines = 16;

/// Lines in float32, for the rounds alone. Tiles and reconstructions are computed afresh.
class Float32Cache : public LineCache<float> {
 public:
  Float32Cache(const ComputedGram& gram, std::vector<Index> rows, double bytes)
      : LineCache(gram, rows, bytes), source_(gram.rows()), rows_(std::move(rows)) {}

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    if (pass == Pass::float32) return add_cached_sums(pass, terms, targets, sums, pool);
    gram().add_sums(pass, terms, targets, sums, pool);
  }
  [[nodiscard]] bool has_bounded_sums() const override { return gram().has_bounded_sums(); }
  void add_bounded_sums(const Terms& terms, std::span<const Index> targets, std::span<double> sums,
                        std::span<double> errors, ThreadPool& pool) const override {
    gram().add_bounded_sums(terms, targets, sums, errors, pool);
  }

 private:
  void compute_lines(std::span<const Index> rows, float* lines, std::size_t stride, Pass pass,
                     ThreadPool& pool) const override {
    constexpr std::size_t kBatchRows = Pack<float>::kBatchRows;
    if (parts_.empty()) {
      const auto all = source_.select<float>(rows_, pool);
      parts_ = Pack<float>::in_parts(*all.rows, all.members, pool);
    }
    const auto own = source_.select<float>(rows, pool);
    pool.run(parts_.size(), [&](std::size_t p) {
      if (should_give_up(pass, pool.monitor())) return;
      for (std::size_t first = 0; first < rows.size(); first += kBatchRows) {
        const Pack<float>::Batch batch(
            *own.rows, own.members.subspan(first, std::min(kBatchRows, rows.size() - first)));
        float* out = lines + first * stride + p * parts_[0].width();
        for (std::size_t c = 0; c < parts_[p].width(); c += parts_[p].strip_width())
          parts_[p].evaluate(batch, c, out + c, stride);
      }
    });
  }

  const RowSource& source_;
  std::vector<Index> rows_;
  /// All the rows, once a line has been needed.
  mutable std::vector<Pack<float>> parts_;
};

/// Lines in float64, for every pass and for the tiles, so that each value is computed once.
class Float64Cache : public LineCache<double> {
 public:
  Float64Cache(const ComputedGram& gram, std::vector<Index> rows, double bytes)
      : LineCache(gram, rows, bytes), source_(gram.rows()), rows_(std::move(rows)) {}

  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override {
    fill_tile(rows, tile, pool);
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    fill_tile(rows, tile, pool);
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    add_cached_sums(pass, terms, targets, sums, pool);
  }

 private:
  /// Computes only the square of the rows that have no line.
  template <class Real>
  void fill_tile(std::span<const Index> rows, simd::Block<Real> tile, ThreadPool& pool) const {
    const std::scoped_lock lock(mutex());
    const std::vector<Index> positions = positions_of(rows);
    // Numbers of the tile's lines.
    std::vector<Index> known;
    std::vector<Index> fresh;
    std::vector<Index> fresh_rows;
    for (Index i = 0; i < rows.size(); ++i) {
      (line_at(positions[i]) != nullptr ? known : fresh).push_back(i);
      if (line_at(positions[i]) == nullptr) fresh_rows.push_back(rows[i]);
      std::fill_n(tile.values + i * tile.stride + rows.size(), tile.width - rows.size(), Real{0});
    }
    const std::size_t width = round_up(fresh.size(), simd::kPanelWidth<Real>);
    Buffer<Real> square(fresh.size() * width);
    gram().fill(fresh_rows, simd::Block<Real>{square.data(), fresh.size(), width, width}, pool);
    if (pool.monitor().stopped()) return;

    const auto line = [&](Index i) { return tile.values + i * tile.stride; };
    const auto read_lines = [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const double* values = line_at(positions[known[k]]);
        const double* next = line_at(positions[known[std::min(k + 1, end - 1)]]);
        Real* out = line(known[k]);
        for (std::size_t j = 0; j < positions.size(); ++j) {
          __builtin_prefetch(next + positions[j], 0, 2);
          out[j] = static_cast<Real>(values[positions[j]]);
        }
      }
    };
    const auto complete_by_symmetry = [&](std::size_t begin, std::size_t end) {
      for (const Index j : known) {
        for (std::size_t f = begin; f < end; ++f) line(fresh[f])[j] = line(j)[fresh[f]];
      }
      for (std::size_t f = begin; f < end; ++f) {
        for (std::size_t g = 0; g < fresh.size(); ++g)
          line(fresh[f])[fresh[g]] = square[f * width + g];
      }
    };
    pool.run_ranges(known.size(), 32, read_lines);
    pool.run_ranges(fresh.size(), 32, complete_by_symmetry);
  }

  /// Writes the values of the packed rows at these positions of their lines.
  void compute_batch(const std::vector<Pack<double>>& parts, std::span<const Index> positions,
                     double* line, std::size_t line_stride, Buffer<double>& values,
                     ThreadPool& pool) const {
    std::vector<Index> members;
    for (const Index position : positions) members.push_back(rows_[position]);
    const auto selection = source_.select<double>(members, pool);
    const Pack<double>::Batch batch(*selection.rows, selection.members);
    for (const Pack<double>& part : parts) {
      const std::size_t stride = part.width() + simd::kMaxLanes<double>;
      values.resize(positions.size() * stride);
      for (std::size_t c = 0; c < part.width(); c += part.strip_width()) {
        part.evaluate(batch, c, values.data() + c, stride);
      }
      for (std::size_t c = 0; c < part.size(); ++c, line += line_stride) {
        for (std::size_t r = 0; r < positions.size(); ++r)
          line[positions[r]] = values[r * stride + c];
      }
    }
  }

  void compute_lines(std::span<const Index> newcomers, double* lines, std::size_t stride, Pass pass,
                     ThreadPool& pool) const override {
    const std::vector<Index> their_positions = positions_of(newcomers);
    const auto selection = source_.select<double>(newcomers, pool);
    const auto parts = Pack<double>::in_parts(*selection.rows, selection.members, pool);
    pool.run_ranges(
        rows_.size(), 4 * Pack<double>::kBatchRows, [&](std::size_t begin, std::size_t end) {
          if (should_give_up(pass, pool.monitor())) return;
          // The matrix is symmetric, so these values can be copied from the rows that have a line.
          std::vector<Index> known;
          std::vector<Index> unknown;
          for (Index position = begin; position < end; ++position)
            (line_at(position) != nullptr ? known : unknown).push_back(position);
          Buffer<double> values;
          for (std::size_t first = 0; first < unknown.size(); first += Pack<double>::kBatchRows) {
            compute_batch(parts,
                          std::span(unknown).subspan(
                              first, std::min(Pack<double>::kBatchRows, unknown.size() - first)),
                          lines, stride, values, pool);
          }
          for (std::size_t first = 0; first < known.size(); first += kGatherLines) {
            const auto some =
                std::span(known).subspan(first, std::min(kGatherLines, known.size() - first));
            for (std::size_t i = 0; i < newcomers.size(); ++i) {
              const Index ahead = their_positions[std::min(i + 4, newcomers.size() - 1)];
              for (const Index position : some) {
                __builtin_prefetch(line_at(position) + ahead);
                lines[i * stride + position] = line_at(position)[their_positions[i]];
              }
            }
          }
        });
  }

  const RowSource& source_;
  std::vector<Index> rows_;
};

}  // namespace

std::unique_ptr<Gram> make_caching_gram(const ComputedGram& gram, std::vector<Index> rows,
                                        double bytes) {
  const Encoding& encoding = *gram.rows().encoding();
  if (encoding.kernel.type == KernelType::linear || encoding.work < kLeastWork) return nullptr;
  // A few lines among many rows would save less than they cost.
  const auto size = static_cast<double>(rows.size());
  if (bytes < sizeof(double) * size * size / 64) return nullptr;
  // Integer products are as fast for float64 as for float32.
  if (rows.size() >= kFewestRowsForFloat32Lines && encoding.work <= kMostWorkForFloat32Lines &&
      encoding.layout == Layout::dense && gram.has_float32()) {
    const double packed = size * encoding.work * sizeof(float);
    return std::make_unique<Float32Cache>(gram, std::move(rows), bytes - packed);
  }
  return std::make_unique<Float64Cache>(gram, std::move(rows), bytes);
}

}  // namespace karush
