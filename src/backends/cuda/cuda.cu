// Compiled by nvcc, and for the tests also as plain C++ with Thrust's host back end.

#include <algorithm>
#include <utility>

#include "backends/cuda/cuda.h"
#include "backends/cuda/device_active_set.h"
#include "backends/cuda/store.h"
#include "kernel/gram/computed_gram.h"

namespace karush::cuda {
namespace {

/// The host's copy of the rows gives their magnitudes, and a linear kernel's w.
class DeviceGram : public Gram {
 public:
  explicit DeviceGram(std::unique_ptr<ComputedGram> host)
      : host_(std::move(host)), store_(host_->exact()) {}

  [[nodiscard]] double magnitude(Index row) const override { return host_->magnitude(row); }
  [[nodiscard]] bool has_float32() const override { return host_->has_float32(); }
  [[nodiscard]] double work_per_value() const override { return host_->work_per_value(); }
  [[nodiscard]] LinearFunction collapse(const Terms& terms) const override {
    return host_->collapse(terms);
  }

  void fill(std::span<const Index> rows, simd::Block<float> tile,
            ThreadPool& /*pool*/) const override {
    fill_tile(rows, tile);
  }
  void fill(std::span<const Index> rows, simd::Block<double> tile,
            ThreadPool& /*pool*/) const override {
    fill_tile(rows, tile);
  }

  void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                std::span<double> sums, ThreadPool& pool) const override {
    const std::size_t count = targets.size();
    const std::vector<double> values = store_.use([&] {
      const Index* chosen = upload(targets.data(), count, targets_);
      return download(sum_terms(store_, pass, has_float32(), terms, chosen, count, pool.monitor()),
                      count);
    });
    for (std::size_t t = 0; t < count; ++t) sums[t] += values[t];
  }

  [[nodiscard]] std::shared_ptr<ActiveSet> make_active_set(ThreadPool& pool) const override {
    return std::make_shared<DeviceActiveSet>(store_, has_float32(), pool.monitor());
  }

 private:
  template <class Real>
  void fill_tile(std::span<const Index> rows, simd::Block<Real> tile) const {
    std::fill_n(tile.values, tile.rows * tile.stride, Real{0});
    const auto take = [&](std::size_t top, std::size_t left, Dense<Real> block) {
      const std::vector<Real> values = download(block.values, block.rows * block.columns);
      for (std::size_t i = 0; i < block.rows; ++i) {
        std::copy_n(&values[i * block.columns], block.columns,
                    tile.values + (top + i) * tile.stride + left);
      }
      return true;
    };
    store_.use([&] {
      store_.for_each_block<Real>(store_.rows(), upload(rows.data(), rows.size(), targets_),
                                  rows.size(), rows, take);
    });
  }

  std::unique_ptr<ComputedGram> host_;
  mutable Store store_;
  mutable Array<Index> targets_;
};

class DeviceDecisionFunctions : public DecisionFunctions {
 public:
  DeviceDecisionFunctions(const EncodedRows<double>& rows, std::vector<FunctionGroup> groups)
      : store_(rows), groups_(std::move(groups)) {}

  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  Monitor& monitor) const override {
    const std::size_t count = rows.size();
    // No callback runs under the store's lock, where it could wait on another caller.
    const auto stopped = [&] { return monitor.stopped(); };
    store_.use([&] {
      const DeviceRows targets(rows, store_.rare_columns());
      const Array<Index> all(all_indices(count));
      for (const FunctionGroup& group : groups_) {
        const std::size_t functions = group.positions.size();
        const double* sums = store_.sums<double>(targets, raw(all), count, group.rows,
                                                 group.coefficients, functions, stopped);
        group.scatter(download(sums, count * functions), values, values.size() / count);
      }
    });
  }

 private:
  mutable Store store_;
  std::vector<FunctionGroup> groups_;
};

}  // namespace

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  EncodingOptions options = encoding_options_for(kernel, use);
  options.integers = false;
  auto host = make_computed_gram(RowSource(encode_rows(matrix, rows, kernel, options, pool)), pool);
  return translating_errors([&] { return std::make_unique<DeviceGram>(std::move(host)); });
}

std::unique_ptr<DecisionFunctions> make_decision_functions(
    const EncodedRows<double>& rows, const std::vector<FunctionGroup>& groups) {
  return translating_errors(
      [&] { return std::make_unique<DeviceDecisionFunctions>(rows, groups); });
}

}  // namespace karush::cuda
