#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernel/encoding/encoded_rows.h"
#include "kernel/gram/gram.h"

namespace karush {

/// Kernel values computed from the rows' features, by the vectorised loops.
class ComputedGram : public Gram {
 public:
  ComputedGram(EncodedRows<double> rows, ThreadPool& pool);

  [[nodiscard]] double magnitude(Index row) const override { return magnitudes_[row]; }
  [[nodiscard]] bool has_float32() const override { return rounded_.has_value(); }
  [[nodiscard]] double work_per_value() const override { return exact_.encoding()->work; }
  void fill(std::span<const Index> rows, simd::Block<float> tile, ThreadPool& pool) const override;
  void fill(std::span<const Index> rows, simd::Block<double> tile, ThreadPool& pool) const override;
  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override;

  [[nodiscard]] std::unique_ptr<Gram> with_cache(std::span<const Index> rows,
                                                 double bytes) const override;

  [[nodiscard]] const EncodedRows<double>& exact() const { return exact_; }

 protected:
  /// All the rows of the terms' source in this encoding, if they have a source.
  [[nodiscard]] std::optional<EncodedRows<double>> encode_source(const Terms& terms,
                                                                 ThreadPool& pool) const;

 private:
  EncodedRows<double> exact_;
  std::optional<EncodedRows<float>> rounded_;
  std::vector<double> magnitudes_;
};

/// With the short cut for a linear kernel, if that is the rows' kernel.
std::unique_ptr<ComputedGram> make_computed_gram(EncodedRows<double> rows, ThreadPool& pool);

}  // namespace karush
