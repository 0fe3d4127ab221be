#include "kernel/gram/caching_gram.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "data/column_table.h"
#include "kernel/encoding/pack.h"
#include "kernel/gram/computed_gram.h"

namespace karush {
namespace {

/// In `Encoding::work`. Below it, recomputing a value is faster than paging in memory for it.
constexpr double kLeastWork = 192;
/// The most lines that are computed together.
constexpr std::size_t kSliceLines = 1024;
/// So many lines are read together when their values are copied across the diagonal.
constexpr std::size_t kGatherLines = 16;

class CachingGram : public Gram {
 public:
  CachingGram(const ComputedGram& gram, std::vector<Index> rows, double bytes)
      : gram_(gram), rows_(std::move(rows)), positions_(rows_), lines_(rows_.size()) {
    const auto size = static_cast<double>(rows_.size());
    room_ = static_cast<std::size_t>(std::clamp(bytes / (size * sizeof(double)), 0.0, size));
  }

  [[nodiscard]] double magnitude(Index row) const override { return gram_.magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }

  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override {
    fill_tile(rows, tile, pool);
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    fill_tile(rows, tile, pool);
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    const std::scoped_lock lock(mutex_);
    admit(terms.rows, pass, pool);
    Terms others;
    std::vector<std::pair<const double*, double>> kept;
    for (std::size_t i = 0; i < terms.rows.size(); ++i) {
      if (const double* line = lines_[positions_.find(terms.rows[i])]) {
        kept.emplace_back(line, terms.coefficients[i]);
      } else {
        others.add(terms.rows[i], terms.coefficients[i]);
      }
    }
    gram_.add_sums(pass, others, targets, sums, pool);
    const std::vector<Index> positions = positions_of(targets);
    // A few lines at a time overlap their reads from memory.
    while (kept.size() % 4 != 0) kept.emplace_back(kept.back().first, 0);
    pool.run_ranges(targets.size(), 1024, [&](std::size_t begin, std::size_t end) {
      for (auto four = kept.begin(); four != kept.end(); four += 4) {
        const auto [a, b, c, d] = std::tuple(four[0], four[1], four[2], four[3]);
        for (std::size_t t = begin; t < end; ++t) {
          const Index p = positions[t];
          sums[t] += (a.second * a.first[p] + b.second * b.first[p]) +
                     (c.second * c.first[p] + d.second * d.first[p]);
        }
      }
    });
  }

 private:
  [[nodiscard]] std::vector<Index> positions_of(std::span<const Index> rows) const {
    std::vector<Index> positions(rows.size());
    std::ranges::transform(rows, positions.begin(),
                           [&](Index row) { return positions_.find(row); });
    return positions;
  }

  /// Computes only the square of the rows that have no line.
  template <class Real>
  void fill_tile(std::span<const Index> rows, simd::Block<Real> tile, ThreadPool& pool) const {
    const std::scoped_lock lock(mutex_);
    const std::vector<Index> positions = positions_of(rows);
    // Numbers of the tile's lines.
    std::vector<Index> known;
    std::vector<Index> fresh;
    std::vector<Index> fresh_rows;
    for (Index i = 0; i < rows.size(); ++i) {
      (lines_[positions[i]] != nullptr ? known : fresh).push_back(i);
      if (lines_[positions[i]] == nullptr) fresh_rows.push_back(rows[i]);
      std::fill_n(tile.values + i * tile.stride + rows.size(), tile.width - rows.size(), Real{0});
    }
    const std::size_t width = round_up(fresh.size(), simd::kPanelWidth<Real>);
    Buffer<Real> square(fresh.size() * width);
    gram_.fill(fresh_rows, simd::Block<Real>{square.data(), fresh.size(), width, width}, pool);
    if (pool.monitor().stopped()) return;

    const auto line = [&](Index i) { return tile.values + i * tile.stride; };
    const auto read_lines = [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const double* values = lines_[positions[known[k]]];
        const double* next = lines_[positions[known[std::min(k + 1, end - 1)]]];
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

  /// Computes and stores the missing lines of these rows, as far as there is room.
  void admit(std::span<const Index> rows, Pass pass, ThreadPool& pool) const {
    std::vector<Index> newcomers;
    for (const Index row : rows) {
      if (newcomers.size() < room_ && lines_[positions_.find(row)] == nullptr)
        newcomers.push_back(row);
    }
    for (std::size_t first = 0; first < newcomers.size(); first += kSliceLines) {
      const auto slice =
          std::span(newcomers).subspan(first, std::min(kSliceLines, newcomers.size() - first));
      Buffer<double> lines(slice.size() * rows_.size());
      compute_lines(slice, lines.data(), pass, pool);
      if (should_give_up(pass, pool.monitor())) return;
      for (std::size_t i = 0; i < slice.size(); ++i)
        lines_[positions_.find(slice[i])] = &lines[i * rows_.size()];
      room_ -= slice.size();
      storage_.push_back(std::move(lines));
    }
  }

  /// Writes the values of the packed rows at these positions of their lines.
  void compute_batch(const std::vector<Pack<double>>& parts, std::span<const Index> positions,
                     double* line, Buffer<double>& values, ThreadPool& pool) const {
    std::vector<Index> members;
    for (const Index position : positions) members.push_back(rows_[position]);
    const auto selection = gram_.rows().select<double>(members, pool);
    const Pack<double>::Batch batch(*selection.rows, selection.members);
    for (const Pack<double>& part : parts) {
      const std::size_t stride = part.width() + simd::kMaxLanes<double>;
      values.resize(positions.size() * stride);
      for (std::size_t c = 0; c < part.width(); c += part.strip_width()) {
        part.evaluate(batch, c, values.data() + c, stride);
      }
      for (std::size_t c = 0; c < part.size(); ++c, line += rows_.size()) {
        for (std::size_t r = 0; r < positions.size(); ++r)
          line[positions[r]] = values[r * stride + c];
      }
    }
  }

  void compute_lines(std::span<const Index> newcomers, double* lines, Pass pass,
                     ThreadPool& pool) const {
    const std::vector<Index> their_positions = positions_of(newcomers);
    const auto selection = gram_.rows().select<double>(newcomers, pool);
    const auto parts = Pack<double>::in_parts(*selection.rows, selection.members, pool);
    pool.run_ranges(
        rows_.size(), 4 * Pack<double>::kBatchRows, [&](std::size_t begin, std::size_t end) {
          if (should_give_up(pass, pool.monitor())) return;
          // The matrix is symmetric, so these values can be copied from the rows that have a line.
          std::vector<Index> known;
          std::vector<Index> unknown;
          for (Index position = begin; position < end; ++position)
            (lines_[position] != nullptr ? known : unknown).push_back(position);
          Buffer<double> values;
          for (std::size_t first = 0; first < unknown.size(); first += Pack<double>::kBatchRows) {
            compute_batch(parts,
                          std::span(unknown).subspan(
                              first, std::min(Pack<double>::kBatchRows, unknown.size() - first)),
                          lines, values, pool);
          }
          for (std::size_t first = 0; first < known.size(); first += kGatherLines) {
            const auto some =
                std::span(known).subspan(first, std::min(kGatherLines, known.size() - first));
            for (std::size_t i = 0; i < newcomers.size(); ++i) {
              const Index ahead = their_positions[std::min(i + 4, newcomers.size() - 1)];
              for (const Index position : some) {
                __builtin_prefetch(lines_[position] + ahead);
                lines[i * rows_.size() + position] = lines_[position][their_positions[i]];
              }
            }
          }
        });
  }

  const ComputedGram& gram_;
  /// A line holds the values with these rows, in this order.
  std::vector<Index> rows_;
  ColumnTable positions_;
  /// Guards the three members below.
  mutable std::mutex mutex_;
  /// By position; null for a row without a line.
  mutable std::vector<const double*> lines_;
  mutable std::vector<Buffer<double>> storage_;
  /// How many more lines there may be.
  mutable std::size_t room_;
};

}  // namespace

std::unique_ptr<Gram> make_caching_gram(const ComputedGram& gram, std::vector<Index> rows,
                                        double bytes) {
  const Encoding& encoding = *gram.rows().encoding();
  // A few lines among many rows would save less than the slower tiles cost.
  const auto size = static_cast<double>(rows.size());
  if (bytes < sizeof(double) * size * size / 64) return nullptr;
  if (encoding.kernel.type == KernelType::linear || encoding.work < kLeastWork) return nullptr;
  return std::make_unique<CachingGram>(gram, std::move(rows), bytes);
}

}  // namespace karush
