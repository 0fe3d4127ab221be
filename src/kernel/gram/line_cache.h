#pragma once

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "kernel/gram/gram_view.h"
#include "kernel/gram/line_sums.h"

namespace karush {

/// A view that keeps the line of each term that it meets, for as long as there is room. No line is
/// ever dropped: the solver sweeps through the rows, so it would always drop the next one needed.
template <class Real>
class LineCache : public GramView {
 public:
  LineCache(const Gram& gram, std::span<const Index> rows, double bytes)
      : GramView(gram, rows),
        stride_(round_up(rows.size(), simd::kPanelWidth<Real>) + simd::kMaxLanes<Real>),
        lines_(rows.size()),
        room_(static_cast<std::size_t>(
            std::clamp<double>(bytes / (stride_ * sizeof(Real)), 0, rows.size()))) {}

 protected:
  [[nodiscard]] std::mutex& mutex() const { return mutex_; }
  /// Null for a row without a line. Requires the mutex.
  [[nodiscard]] const Real* line_at(Index position) const { return lines_[position]; }

  void add_cached_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                       std::span<double> sums, ThreadPool& pool) const {
    const std::scoped_lock lock(mutex_);
    admit(terms.rows, pass, pool);
    Terms others;
    std::vector<const Real*> lines;
    std::vector<double> coefficients;
    for (std::size_t i = 0; i < terms.rows.size(); ++i) {
      if (const Real* line = lines_[position_of(terms.rows[i])]) {
        lines.push_back(line);
        coefficients.push_back(terms.coefficients[i]);
      } else {
        others.add(terms.rows[i], terms.coefficients[i]);
      }
    }
    gram().add_sums(pass, others, targets, sums, pool);
    add_line_sums<Real>(lines, coefficients, size(), positions_of(targets), sums, pool);
  }

 private:
  /// Writes the lines of these rows, `stride` apart. May leave them unfinished, as `pass` allows.
  virtual void compute_lines(std::span<const Index> rows, Real* lines, std::size_t stride,
                             Pass pass, ThreadPool& pool) const = 0;

  /// Computes and stores the missing lines of these rows, as far as there is room.
  void admit(std::span<const Index> rows, Pass pass, ThreadPool& pool) const {
    constexpr std::size_t kSliceLines = 1024;
    std::vector<Index> missing;
    for (const Index row : rows) {
      if (missing.size() < room_ && lines_[position_of(row)] == nullptr) missing.push_back(row);
    }
    for (std::size_t first = 0; first < missing.size(); first += kSliceLines) {
      const auto slice =
          std::span(missing).subspan(first, std::min(kSliceLines, missing.size() - first));
      Buffer<Real> lines(slice.size() * stride_);
      compute_lines(slice, lines.data(), stride_, pass, pool);
      if (should_give_up(pass, pool.monitor())) return;
      for (std::size_t i = 0; i < slice.size(); ++i)
        lines_[position_of(slice[i])] = &lines[i * stride_];
      room_ -= slice.size();
      storage_.push_back(std::move(lines));
    }
  }

  /// Whole panels, and an odd number of cache lines, so that lines do not compete for cache sets.
  std::size_t stride_;
  /// Guards the three members below.
  mutable std::mutex mutex_;
  /// By position.
  mutable std::vector<const Real*> lines_;
  mutable std::vector<Buffer<Real>> storage_;
  /// How many more lines there may be.
  mutable std::size_t room_;
};

}  // namespace karush
