// Compiled by nvcc, and for the tests also as plain C++.

#include <algorithm>
#include <utility>

#include "backends/cuda/cuda.h"
#include "backends/cuda/device_kernel.h"
#include "backends/cuda/tile_steps.h"
#include "kernel/gram/computed_gram.h"

namespace karush::cuda {
namespace {

static_assert(kLargestWorkingSet <= kTeamItems);

/// The host's matrix gives the rows' magnitudes, and a linear kernel's w.
class DeviceGram : public Gram {
 public:
  DeviceGram(std::unique_ptr<ComputedGram> host, ThreadPool& pool)
      : host_(std::move(host)), kernel_(host_->rows(), host_->largest_squared_norm(), pool) {}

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
    const auto sum = pass == Pass::float32 && has_float32() ? &DeviceKernel::sums<float>
                                                            : &DeviceKernel::sums<double>;
    const auto give_up = [&] { return should_give_up(pass, pool.monitor()); };
    const std::vector<double> values = kernel_.streams().use([&](Stream& stream) {
      const Array<Index> chosen = stream.upload(targets);
      return (kernel_.*sum)(terms.rows, terms.coefficients,
                            kernel_.rows().select(chosen, targets.size()), give_up, stream);
    });
    for (std::size_t t = 0; t < values.size(); ++t) sums[t] += values[t];
  }

  [[nodiscard]] bool can_take_steps() const override { return has_float32(); }

  std::int64_t take_steps(WorkingSet& set, std::size_t groups, double goal,
                          std::int64_t max_steps) const override {
    const std::vector<Index> rows = set.rows();
    const std::size_t stride = round_up(rows.size(), 2 * kAlignment);
    return kernel_.streams().use([&](Stream& stream) {
      const Array<float> tile = kernel_.tile<float>(rows, stride, stream);
      return cuda::take_steps(set, {tile.get(), rows.size(), rows.size(), stride}, groups, goal,
                              max_steps, stream);
    });
  }

 private:
  template <class Real>
  void fill_tile(std::span<const Index> rows, simd::Block<Real> tile) const {
    kernel_.streams().use([&](Stream& stream) {
      stream.copy_out(kernel_.tile<Real>(rows, tile.stride, stream).get(), tile.values,
                      tile.rows * tile.stride * sizeof(Real));
    });
  }

  std::unique_ptr<ComputedGram> host_;
  DeviceKernel kernel_;
};

class DeviceDecisionFunctions : public DecisionFunctions {
 public:
  DeviceDecisionFunctions(EncodedRows<double> rows, std::vector<FunctionGroup> groups,
                          ThreadPool& pool)
      : source_(std::move(rows)), kernel_(source_, 0, pool), groups_(std::move(groups)) {}

  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  Monitor& monitor) const override {
    // No callback runs while a stream is held, where it could wait on another caller.
    const auto stopped = [&] { return monitor.stopped(); };
    kernel_.streams().use([&](Stream& stream) {
      const DeviceRows on_device(rows, stream);
      const Array<Index> all = stream.upload(all_indices(rows.size()));
      const Selection targets = on_device.select(all, rows.size());
      for (const FunctionGroup& group : groups_) {
        const std::size_t functions = group.positions.size();
        const std::vector<double> sums =
            functions == 1
                ? kernel_.sums<double>(group.rows, group.coefficients, targets, stopped, stream)
                : kernel_.many_sums(group.rows, group.coefficients, functions, targets, stopped,
                                    stream);
        group.scatter(sums, values, values.size() / rows.size());
      }
    });
  }

 private:
  RowSource source_;
  DeviceKernel kernel_;
  std::vector<FunctionGroup> groups_;
};

}  // namespace

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  EncodingOptions options = encoding_options_for(kernel, use);
  options.integers = false;
  return std::make_unique<DeviceGram>(make_computed_gram(matrix, rows, kernel, options, pool),
                                      pool);
}

std::unique_ptr<DecisionFunctions> make_decision_functions(EncodedRows<double> rows,
                                                           const std::vector<FunctionGroup>& groups,
                                                           ThreadPool& pool) {
  return std::make_unique<DeviceDecisionFunctions>(std::move(rows), groups, pool);
}

}  // namespace karush::cuda
