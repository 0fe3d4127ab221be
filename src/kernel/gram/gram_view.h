#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "data/column_table.h"
#include "kernel/gram/gram.h"

namespace karush {

/// Some distinct rows of a Gram matrix, which must outlive the view. A derived class stores lines
/// of values with these rows, and overrides what it can answer from them.
class GramView : public Gram {
 public:
  GramView(const Gram& gram, std::span<const Index> rows) : gram_(gram), positions_(rows) {}

  [[nodiscard]] double magnitude(Index row) const override { return gram_.magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }
  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override {
    gram_.fill(rows, tile, pool);
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& pool) const override {
    gram_.fill(rows, tile, pool);
  }

 protected:
  [[nodiscard]] const Gram& gram() const { return gram_; }
  [[nodiscard]] std::size_t size() const { return positions_.size(); }

  /// Where a row's value stands in a line.
  [[nodiscard]] Index position_of(Index row) const { return positions_.find(row); }
  [[nodiscard]] std::vector<Index> positions_of(std::span<const Index> rows) const {
    std::vector<Index> positions(rows.size());
    std::ranges::transform(rows, positions.begin(), [&](Index row) { return position_of(row); });
    return positions;
  }

 private:
  const Gram& gram_;
  ColumnTable positions_;
};

}  // namespace karush
