#include "svm/model/predictor.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "backends/cuda/cuda.h"
#include "base/require.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "kernel/gram/decision_functions.h"
#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"
#include "svm/model/device.h"

namespace karush {
namespace {

class LinearPredictor : public Predictor {
 public:
  explicit LinearPredictor(const ModelData& model) : Predictor(model), places_(model.w_columns) {}

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& /*pool*/) const override {
    RowReader reader(rows);
    std::vector<Index> places;
    auto value = values.begin();
    for (const Index i : chosen) {
      const SparseRow row = reader.read(i);
      places.assign(row.columns.begin(), row.columns.end());
      if (places_.size() > 0) {
        for (Index& place : places) place = places_.find(place);
      }
      const std::size_t width = model().w_width();
      for (std::size_t m = 0; m < model().machines.size(); ++m) {
        const double* w = &model().w[m * width];
        double sum = 0;
        for (std::size_t k = 0; k < row.size(); ++k) {
          if (places[k] < width) sum += w[places[k]] * row.values[k];
        }
        *value++ += sum;
      }
    }
  }

  /// Where each column stands in a w that does not have them all.
  ColumnTable places_;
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

/// The given machines' coefficients for support vectors `begin` up to `end`.
FunctionGroup group_of(const ModelData& model, Index begin, Index end,
                       std::vector<Index> machines) {
  FunctionGroup group{
      .rows = std::vector<Index>(end - begin), .places = std::move(machines), .coefficients = {}};
  std::iota(group.rows.begin(), group.rows.end(), begin);
  const std::size_t width = group.places.size();
  group.coefficients.resize(group.rows.size() * width);
  for (std::size_t j = 0; j < width; ++j) {
    const Machine& machine = model.machines[group.places[j]];
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const Index place = machine.support[s];
      if (place < begin || place >= end) continue;
      group.coefficients[(place - begin) * width + j] = machine.coefficients[s];
    }
  }
  return group;
}

/// With many classes, each one's support vectors serve the machines that it takes part in.
std::vector<FunctionGroup> groups_of(const ModelData& model) {
  const std::vector<Index> starts = model.support_starts();
  if (model.machines.size() == 1) return {group_of(model, 0, starts.back(), {0})};
  std::vector<std::vector<Index>> machines_of(model.classes.size());
  for (Index m = 0; m < model.machines.size(); ++m) {
    machines_of[model.machines[m].positive_class].push_back(m);
    machines_of[model.machines[m].negative_class].push_back(m);
  }
  std::vector<FunctionGroup> groups;
  groups.reserve(machines_of.size());
  for (std::size_t c = 0; c < machines_of.size(); ++c) {
    groups.push_back(group_of(model, starts[c], starts[c + 1], std::move(machines_of[c])));
  }
  return groups;
}

/// Computes each support vector's kernel value once, however many machines use it.
class KernelPredictor : public Predictor {
 public:
  KernelPredictor(const ModelData& model, bool integers, ThreadPool& pool) : Predictor(model) {
    const Kernel& kernel = model.options.kernel;
    const EncodedRows<double> support =
        encode_rows(model.support_vectors.view(), all_indices(model.support_rows.size()), kernel,
                    encoding_options_for(kernel, {.portable = !integers}), pool);
    encoding_ = support.encoding();
    functions_ = pool.device() == Device::cuda
                     ? cuda::make_decision_functions(support, groups_of(model))
                     : make_decision_functions(support, groups_of(model), pool);
  }

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& pool) const override {
    const EncodedRows<double> encoded(encoding_, rows, chosen, pool);
    if (!encoded.fit()) return without_integers().add_values(rows, chosen, values, pool);
    functions_->add_values(encoded, values, pool.monitor());
  }

  /// For rows that are not made of the support vectors' integers.
  const KernelPredictor& without_integers() const {
    const std::scoped_lock lock(mutex_);
    if (!without_integers_) {
      const Control alone{.threads = 1};
      ThreadPool pool(alone);
      without_integers_ = std::make_unique<KernelPredictor>(model(), false, pool);
    }
    return *without_integers_;
  }

  std::shared_ptr<const Encoding> encoding_;
  std::unique_ptr<DecisionFunctions> functions_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<KernelPredictor> without_integers_;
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

void Predictor::decide(const MatrixView& rows, ThreadPool& pool,
                       const std::function<void(std::size_t, std::span<const double>)>& use) const {
  // A LIBSVM file shows only the columns that its support vectors use.
  const bool fits = rows.columns() == model_.columns ||
                    (model_.libsvm.imported && rows.columns() > model_.columns);
  if (model_.options.kernel.type == KernelType::precomputed) {
    require(fits,
            "each row must hold a kernel value for each of the {} training rows, not {} values",
            model_.columns, rows.columns());
  }
  require(!rows.is_dense() || fits, "the rows have {} columns, and the model was trained on {}",
          rows.columns(), model_.columns);

  const std::size_t machines = model_.machines.size();
  // Few rows go in small pieces, so that all threads get some.
  const std::size_t most_rows = pool.device() == Device::cuda ? 8192
                                : rows.rows() < 2048          ? 48
                                                              : 192;
  const std::size_t piece =
      std::clamp<std::size_t>((std::size_t{1} << 20) / machines, 1, most_rows);
  pool.run_ranges(rows.rows(), piece, [&](std::size_t begin, std::size_t end) {
    std::vector<Index> chosen(end - begin);
    std::iota(chosen.begin(), chosen.end(), static_cast<Index>(begin));
    std::vector<double> values(chosen.size() * machines);
    add_values(rows, chosen, values, pool);
    if (pool.monitor().stopped()) throw Error("the prediction was stopped");
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const std::span<double> row = std::span(values).subspan(i * machines, machines);
      for (std::size_t m = 0; m < machines; ++m) {
        row[m] += model_.machines[m].bias;
        require(std::isfinite(row[m]),
                "row {} has a decision value too large for float64; scale it as the training rows "
                "were scaled",
                chosen[i]);
      }
      use(chosen[i], row);
    }
  });
}

}  // namespace karush
