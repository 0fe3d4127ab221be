#include "svm/model/machine_functions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel/gram/gram.h"

namespace karush {
namespace {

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

/// At least each machine's ‖w‖. Its square was computed as Σ βᵢf(zᵢ), whose terms may cancel, and
/// whose f(zᵢ) may be off by a part of the tolerance.
std::vector<double> norms_of(const ModelData& model, const RowSource& support, ThreadPool& pool) {
  const Encoding& encoding = *support.encoding();
  std::vector<double> magnitudes = support.squared_norms(pool);
  for (double& value : magnitudes)
    value = magnitude_of(encoding.kernel, std::abs(encoding.factor) * value);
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

}  // namespace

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

RoughMachines::RoughMachines(const ModelData& model, std::shared_ptr<const Encoding> encoding,
                             ThreadPool& pool)
    : support_(std::move(encoding), model.support_vectors.view(),
               all_indices(model.support_rows.size())),
      expansion_(support_, groups_of(model), pool),
      norms_(norms_of(model, support_, pool)) {}

void RoughMachines::add_values(const MatrixView& rows, std::span<const Index> chosen,
                               std::span<double> values, std::span<double> errors,
                               ThreadPool& pool) const {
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

}  // namespace karush
