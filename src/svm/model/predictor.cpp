#include "svm/model/predictor.h"

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/cuda/cuda.h"
#include "base/lazy.h"
#include "base/numbers.h"
#include "base/text.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"
#include "svm/formulations/formulation.h"
#include "svm/model/machine_functions.h"
#include "svm/model/voting.h"

namespace karush {
namespace {

class LinearPredictor : public Predictor {
 public:
  explicit LinearPredictor(const ModelData& model) : Predictor(model), positions_(model.w_columns) {
    if (model.machines.size() == 1) return;
    by_column_ =
        Eigen::MatrixXd::Map(model.w.data(), model.w_width(), model.machines.size()).transpose();
  }

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& /*pool*/) const override {
    const std::size_t machines = model().machines.size();
    const std::size_t width = model().w_width();
    RowReader reader(rows);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const SparseRow row = reader.read(chosen[i]);
      auto sums = Eigen::VectorXd::Map(&values[i * machines], machines);
      double sum = 0;
      for (std::size_t k = 0; k < row.size(); ++k) {
        const Index j = positions_.size() > 0 ? positions_.find(row.columns[k]) : row.columns[k];
        if (j >= width) continue;
        if (machines == 1) {
          sum += model().w[j] * row.values[k];
        } else {
          sums += by_column_.col(j) * row.values[k];
        }
      }
      sums[0] += sum;
    }
  }

  /// Where each column stands in a w that does not have them all.
  ColumnTable positions_;
  /// With several machines, each column's weights side by side.
  Eigen::MatrixXd by_column_;
};

class PrecomputedPredictor : public Predictor {
 public:
  explicit PrecomputedPredictor(const ModelData& model) : Predictor(model) {}

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& /*pool*/) const override {
    RowReader reader(rows);
    std::vector<double> kernel;
    auto value = values.begin();
    for (const Index i : chosen) {
      const SparseRow row = reader.read(i);
      kernel.assign(rows.columns(), 0.0);
      for (std::size_t k = 0; k < row.size(); ++k) kernel[row.columns[k]] = row.values[k];
      for (const Machine& machine : model().machines) {
        double sum = 0;
        for (std::size_t s = 0; s < machine.support.size(); ++s) {
          sum += machine.coefficients[s] * kernel[model().support_rows[machine.support[s]]];
        }
        *value++ += sum;
      }
    }
  }
};

/// Computes each support vector's kernel value once, however many machines use it.
class KernelPredictor : public Predictor {
 public:
  KernelPredictor(const ModelData& model, bool integers, ThreadPool& pool) : Predictor(model) {
    const Kernel& kernel = model.options.kernel;
    constexpr std::size_t kUsualRows = 2000;
    EncodingOptions options = encoding_options_for(kernel, {.portable = !integers});
    options.partners = kUsualRows;
    EncodedRows<double> support =
        encode_rows(model.support_vectors.view(), all_indices(model.support_rows.size()), kernel,
                    options, pool);
    encoding_ = support.encoding();
    if (pool.device() == Device::cuda) {
      functions_ = cuda::make_decision_functions(std::move(support), groups_of(model), pool);
      return;
    }
    functions_ = make_decision_functions(support, groups_of(model), pool);
  }

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& pool) const override {
    const EncodedRows<double> encoded(encoding_, rows, chosen, pool);
    if (!encoded.fit()) return without_integers().add_values(rows, chosen, values, pool);
    functions_->add_values(encoded, values, pool.monitor());
  }

  [[nodiscard]] const RoughMachines* rough_machines(ThreadPool& pool) const override {
    if (model().classes.empty() || pool.device() != Device::cpu || !has_sum_bound(*encoding_))
      return nullptr;
    return &rough_.get([&] {
      // A stop must not leave it unfinished.
      const Control quiet{.threads = static_cast<int>(pool.size())};
      ThreadPool own(quiet);
      return std::make_unique<RoughMachines>(model(), encoding_, own);
    });
  }

  /// For rows that are not made of the support vectors' integers.
  const KernelPredictor& without_integers() const {
    return without_integers_.get([&] {
      const Control alone{.threads = 1};
      ThreadPool pool(alone);
      return std::make_unique<KernelPredictor>(model(), false, pool);
    });
  }

  std::shared_ptr<const Encoding> encoding_;
  std::unique_ptr<DecisionFunctions> functions_;
  Lazy<RoughMachines> rough_;
  Lazy<KernelPredictor> without_integers_;
};

}  // namespace

std::unique_ptr<Predictor> Predictor::make(const ModelData& model, ThreadPool& pool) {
  check_device(pool.device(), model.options);
  if (!model.w.empty()) return std::make_unique<LinearPredictor>(model);
  if (model.options.kernel.type == KernelType::precomputed) {
    return std::make_unique<PrecomputedPredictor>(model);
  }
  return std::make_unique<KernelPredictor>(model, pool.device() == Device::cpu, pool);
}

std::size_t Predictor::piece_rows(std::size_t rows, std::size_t unit,
                                  const ThreadPool& pool) const {
  constexpr std::size_t kGpuRows = 4096;
  constexpr std::size_t kUsualRows = 192;
  // With very many machines, a piece is a part of a unit, so that its values stay in the cache.
  constexpr std::size_t kMachinesOfWholeUnit = 6000;
  // Few rows go in small pieces, so that all threads get some. So do rows that would fill more of
  // the cache than the support vectors that they share.
  const bool are_wide = model_.columns > 512 && model_.support_rows.size() < 2 * kUsualRows;
  const std::size_t most = pool.device() == Device::cuda       ? kGpuRows
                           : rows < 8 * kUsualRows || are_wide ? unit
                                                               : kUsualRows;
  return std::clamp<std::size_t>(unit * kMachinesOfWholeUnit / model_.machines.size(), 1, most);
}

void Predictor::decide(const MatrixView& rows, ThreadPool& pool, const Use& use) const {
  check_columns(model_, rows);
  decide_exactly(rows, all_indices(rows.rows()), pool, use);
}

void Predictor::decide_votes(const MatrixView& rows, ThreadPool& pool, const Use& use) const {
  // With fewer rows, rounding the support vectors costs more than it saves.
  constexpr std::size_t kFewestRows = 256;
  const RoughMachines* rough = rows.rows() < kFewestRows ? nullptr : rough_machines(pool);
  if (rough == nullptr) return decide(rows, pool, use);
  check_columns(model_, rows);
  const std::size_t machines = model_.machines.size();
  std::vector<Index> undecided = all_indices(rows.rows());
  // A rough row costs up to half an exact one, so it pays only while it decides most labels.
  std::atomic<std::ptrdiff_t> lead = Pack<float>::kPanelWidth / 2;
  pool.run_ranges(
      rows.rows(), piece_rows(rows.rows(), Pack<float>::kPanelWidth, pool),
      [&](std::size_t begin, std::size_t end) {
        if (lead < 0) return;
        const std::span chosen = std::span(undecided).subspan(begin, end - begin);
        std::vector<double> values(chosen.size() * machines);
        std::vector<double> errors(values.size());
        rough->add_values(rows, chosen, values, errors, pool);
        if (pool.monitor().stopped()) throw Error("the prediction was stopped");
        for (std::size_t i = 0; i < chosen.size(); ++i) {
          const std::span row = std::span(values).subspan(i * machines, machines);
          for (std::size_t m = 0; m < machines; ++m) row[m] += model_.machines[m].bias;
          if (!has_sure_winner(model_, row, std::span(errors).subspan(i * machines, machines)))
            continue;
          use(std::exchange(chosen[i], kNoIndex), row);
        }
        lead += 2 * std::ranges::count(chosen, kNoIndex) - std::ssize(chosen);
      });
  std::erase(undecided, kNoIndex);

  decide_exactly(rows, undecided, pool, use);
}

void Predictor::decide_exactly(const MatrixView& rows, std::span<const Index> all, ThreadPool& pool,
                               const Use& use) const {
  const std::size_t machines = model_.machines.size();
  pool.run_ranges(
      all.size(), piece_rows(all.size(), Pack<double>::kBatchRows, pool),
      [&](std::size_t begin, std::size_t end) {
        const std::span chosen = all.subspan(begin, end - begin);
        std::vector<double> values(chosen.size() * machines);
        add_values(rows, chosen, values, pool);
        if (pool.monitor().stopped()) throw Error("the prediction was stopped");
        for (std::size_t i = 0; i < chosen.size(); ++i) {
          const std::span<double> row = std::span(values).subspan(i * machines, machines);
          for (std::size_t m = 0; m < machines; ++m) {
            row[m] += model_.machines[m].bias;
            require(
                std::isfinite(row[m]),
                "row {} has a decision value too large for float64; scale it as the training rows "
                "were scaled",
                chosen[i]);
          }
          use(chosen[i], row);
        }
      });
}

}  // namespace karush
