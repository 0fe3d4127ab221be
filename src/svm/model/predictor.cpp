#include "svm/model/predictor.h"

#include <algorithm>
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
#include "svm/model/voting.h"

namespace karush {
namespace {

class LinearPredictor : public Predictor {
 public:
  explicit LinearPredictor(const ModelData& model)
      : Predictor(model), positions_(model.w_columns) {}

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& /*pool*/) const override {
    RowReader reader(rows);
    std::vector<Index> positions;
    auto value = values.begin();
    for (const Index i : chosen) {
      const SparseRow row = reader.read(i);
      positions.assign(row.columns.begin(), row.columns.end());
      if (positions_.size() > 0) {
        for (Index& position : positions) position = positions_.find(position);
      }
      const std::size_t width = model().w_width();
      for (std::size_t m = 0; m < model().machines.size(); ++m) {
        const double* w = &model().w[m * width];
        double sum = 0;
        for (std::size_t k = 0; k < row.size(); ++k) {
          if (positions[k] < width) sum += w[positions[k]] * row.values[k];
        }
        *value++ += sum;
      }
    }
  }

  /// Where each column stands in a w that does not have them all.
  ColumnTable positions_;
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
  FunctionGroup group{.rows = std::vector<Index>(end - begin),
                      .positions = std::move(machines),
                      .coefficients = {}};
  std::iota(group.rows.begin(), group.rows.end(), begin);
  const std::size_t width = group.positions.size();
  group.coefficients.resize(group.rows.size() * width);
  for (std::size_t j = 0; j < width; ++j) {
    const Machine& machine = model.machines[group.positions[j]];
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const Index position = machine.support[s];
      if (position < begin || position >= end) continue;
      group.coefficients[(position - begin) * width + j] = machine.coefficients[s];
    }
  }
  return group;
}

/// With many classes, a group is one class's support vectors and the machines with that class.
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

/// At least each machine's ‖w‖. Its square was computed as Σ βᵢf(zᵢ), whose terms may cancel.
std::vector<double> norms_of(const ModelData& model, const EncodedRows<double>& support) {
  const Encoding& encoding = *support.encoding();
  std::vector<double> magnitudes(support.size());
  for (std::size_t i = 0; i < support.size(); ++i) {
    magnitudes[i] =
        magnitude_of(encoding.kernel, std::abs(encoding.factor) * support[i].squared_norm);
  }
  std::vector<double> norms;
  for (const Machine& machine : model.machines) {
    double sum = 0;
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      sum += std::abs(machine.coefficients[s]) * magnitudes[machine.support[s]];
    }
    norms.push_back(std::hypot(1 / machine.margin, 1e-5 * sum));
  }
  return norms;
}

/// Computes each support vector's kernel value once, however many machines use it.
class KernelPredictor : public Predictor {
 public:
  KernelPredictor(const ModelData& model, bool integers, ThreadPool& pool) : Predictor(model) {
    const Kernel& kernel = model.options.kernel;
    EncodedRows<double> support =
        encode_rows(model.support_vectors.view(), all_indices(model.support_rows.size()), kernel,
                    encoding_options_for(kernel, {.portable = !integers}), pool);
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

  [[nodiscard]] Approximation approximation(ThreadPool& pool) const override {
    if (model().classes.empty() || pool.device() != Device::cpu) return {};
    const auto& functions = bounded_.get([&] {
      // A stop must not leave it unfinished.
      const Control quiet{.threads = static_cast<int>(pool.size())};
      ThreadPool own(quiet);
      const MatrixView vectors = model().support_vectors.view();
      const EncodedRows<double> support(encoding_, vectors, all_indices(vectors.rows()), own);
      return std::make_unique<std::unique_ptr<BoundedFunctions>>(make_bounded_functions(
          support, vectors, groups_of(model()), norms_of(model(), support), own));
    });
    return {.functions = functions.get(), .encoding = encoding_};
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
  Lazy<std::unique_ptr<BoundedFunctions>> bounded_;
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

void Predictor::check_columns(const MatrixView& rows) const {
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
}

std::size_t Predictor::piece_rows(std::size_t rows, const ThreadPool& pool) const {
  // Few rows go in small pieces, so that all threads get some.
  const std::size_t most = pool.device() == Device::cuda ? 4096 : rows < 2048 ? 48 : 192;
  return std::clamp<std::size_t>((std::size_t{1} << 20) / model_.machines.size(), 1, most);
}

void Predictor::decide(const MatrixView& rows, ThreadPool& pool, const Use& use) const {
  check_columns(rows);
  decide_exactly(rows, all_indices(rows.rows()), pool, use);
}

void Predictor::decide_votes(const MatrixView& rows, ThreadPool& pool, const Use& use) const {
  // With fewer rows, rounding the support vectors costs more than it saves.
  constexpr std::size_t kFewestRows = 256;
  const Approximation approximate =
      rows.rows() < kFewestRows ? Approximation{} : approximation(pool);
  if (approximate.functions == nullptr) return decide(rows, pool, use);
  check_columns(rows);
  const std::size_t machines = model_.machines.size();
  std::vector<Index> undecided = all_indices(rows.rows());
  pool.run_ranges(
      rows.rows(), piece_rows(rows.rows(), pool), [&](std::size_t begin, std::size_t end) {
        const std::span chosen = std::span(undecided).subspan(begin, end - begin);
        std::vector<double> values(chosen.size() * machines);
        std::vector<double> errors(values.size());
        approximate.functions->add_values({approximate.encoding, rows, chosen, pool}, values,
                                          errors, pool);
        if (pool.monitor().stopped()) throw Error("the prediction was stopped");
        for (std::size_t i = 0; i < chosen.size(); ++i) {
          const std::span row = std::span(values).subspan(i * machines, machines);
          for (std::size_t m = 0; m < machines; ++m) row[m] += model_.machines[m].bias;
          if (!has_sure_winner(model_, row, std::span(errors).subspan(i * machines, machines)))
            continue;
          use(std::exchange(chosen[i], kNoIndex), row);
        }
      });
  std::erase(undecided, kNoIndex);

  decide_exactly(rows, undecided, pool, use);
}

void Predictor::decide_exactly(const MatrixView& rows, std::span<const Index> all, ThreadPool& pool,
                               const Use& use) const {
  const std::size_t machines = model_.machines.size();
  pool.run_ranges(
      all.size(), piece_rows(all.size(), pool), [&](std::size_t begin, std::size_t end) {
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
