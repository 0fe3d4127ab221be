#pragma once

#include "kernel/gram/computed_gram.h"

namespace karush {

/// With a linear kernel, terms collapse into one vector w, and a sum is one product with it.
class LinearGram : public ComputedGram {
 public:
  using ComputedGram::ComputedGram;

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override;
  [[nodiscard]] LinearFunction collapse(const Terms& terms) const override;
  [[nodiscard]] const EncodedRows<double>* linear_points() const override { return &exact(); }
};

}  // namespace karush
