#include "svm/model/predictor.h"

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "backends/cuda/cuda.h"
#include "base/lazy.h"
#include "base/numbers.h"
#include "base/text.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "kernel/bounds/bounded_expansion.h"
#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"
#include "svm/formulations/formulation.h"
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
  if (model.machines.size() == 1 || model.targets > 1)
    return {group_of(model, 0, starts.back(), all_indices(model.machines.size()))};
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

/// At least each machine's ‖w‖. Its square was computed as Σ βᵢf(zᵢ), whose terms may cancel, and
/// whose f(zᵢ) may be off by a part of the tolerance.
std::vector<double> norms_of(const ModelData& model, const RowSource& support, ThreadPool& pool) {
  std::vector<double> magnitudes = support.squared_norms(pool);
  for (double& value : magnitudes) value = support.encoding()->magnitude(value);
  std::vector<double> norms;
  for (const Machine& machine : model.machines) {
    double sum = 0;
    double alpha_sum = 0;
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      sum += std::abs(machine.coefficients[s]) * magnitudes[machine.support[s]];
      alpha_sum += std::abs(machine.coefficients[s]);
    }
    norms.push_back(
        std::hypot(1 / machine.margin, 1e-5 * sum, std::sqrt(model.options.tol * alpha_sum)));
  }
  return norms;
}

/// The decision values from the rough form of the rows, with a bound on their error.
class RoughMachines {
 public:
  /// The encoding is the support vectors', and must have a bound. The model must outlive this.
  RoughMachines(const ModelData& model, std::shared_ptr<const Encoding> encoding, ThreadPool& pool)
      : support_(std::move(encoding), model.support_vectors.view(),
                 all_indices(model.support_rows.size())),
        expansion_(support_, groups_of(model), pool),
        norms_(norms_of(model, support_, pool)) {}

  /// Adds each machine's value, without its bias, for one chosen row after another. Adds to
  /// `errors` how far each may be from float64's, or infinity or NaN.
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  std::span<double> errors, ThreadPool& pool) const {
    const Encoding& encoding = *support_.encoding();
    const EncodedRows<float> rough(support_.encoding(), rows, chosen, pool);
    if (!rough.fit()) return std::fill(errors.begin(), errors.end(), kInfinity);
    expansion_.add_to(rough, all_indices(chosen.size()), values, errors,
                      [&] { return should_give_up(Pass::float32, pool.monitor()); });
    for (std::size_t i = 0; i < chosen.size() && encoding.quantises; ++i) {
      const double distance = feature_distance(encoding, rough[i]);
      for (std::size_t m = 0; m < norms_.size(); ++m)
        errors[i * norms_.size() + m] += norms_[m] * distance;
    }
  }

 private:
  RowSource support_;
  BoundedExpansion expansion_;
  std::vector<double> norms_;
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
    functions_ = pool.device() == Device::cuda
                     ? cuda::make_decision_functions(std::move(support), groups_of(model), pool)
                     : make_decision_functions(support, groups_of(model), pool);
  }

  void decide_votes(const MatrixView& rows, ThreadPool& pool, const Use& use) const override {
    // With fewer rows, rounding the support vectors costs more than it saves.
    constexpr std::size_t kFewestRows = 256;
    if (rows.rows() < kFewestRows || model().classes.empty() || pool.device() != Device::cpu ||
        !has_sum_bound(*encoding_))
      return decide(rows, pool, use);
    check_columns(model(), rows);
    const RoughMachines& rough = rough_machines(pool);
    const std::size_t machines = model().machines.size();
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
          rough.add_values(rows, chosen, values, errors, pool);
          if (pool.monitor().stopped()) throw Error("the prediction was stopped");
          for (std::size_t i = 0; i < chosen.size(); ++i) {
            const std::span row = std::span(values).subspan(i * machines, machines);
            for (std::size_t m = 0; m < machines; ++m) row[m] += model().machines[m].bias;
            if (!has_sure_winner(model(), row, std::span(errors).subspan(i * machines, machines)))
              continue;
            use(std::exchange(chosen[i], kNoIndex), row);
          }
          lead += 2 * std::ranges::count(chosen, kNoIndex) - std::ssize(chosen);
        });
    std::erase(undecided, kNoIndex);

    decide_exactly(rows, undecided, pool, use);
  }

 private:
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  ThreadPool& pool) const override {
    const EncodedRows<double> encoded(encoding_, rows, chosen, pool);
    if (!encoded.fit()) return without_integers().add_values(rows, chosen, values, pool);
    functions_->add_values(encoded, values, pool.monitor());
  }

  const RoughMachines& rough_machines(ThreadPool& pool) const {
    return rough_.get([&] {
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
