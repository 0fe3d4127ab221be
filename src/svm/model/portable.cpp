#include "svm/model/portable.h"

#include <algorithm>
#include <cmath>

#include "data/row_reader.h"
#include "data/sample.h"
#include "svm/formulations/options.h"

namespace karush {
namespace {

/// Whether the rounding in Σ cᵢ zᵢ·x, about ε·Σ|cᵢ|‖zᵢ‖‖x‖, could show in a decision value.
bool sums_cancel(const Model& model) {
  constexpr double kLargestShare = 1e-7;
  const ModelData& data = data_of(model);
  const MatrixView vectors = data.support_vectors.view();
  if (vectors.rows() == 0) return false;
  RowReader reader(vectors);
  std::vector<double> norms(vectors.rows());
  for (std::size_t i = 0; i < norms.size(); ++i)
    norms[i] = std::sqrt(sum_of_squares(reader.read(i).values));
  const double largest_norm = std::ranges::max(norms);

  double size = 1;  // A classifier's margin.
  if (data.classes.empty()) {
    const SparseMatrix sample = copy_rows(vectors, evenly_spaced(all_indices(norms.size()), 256));
    const auto [lowest, highest] = std::ranges::minmax(model.decision_values(sample.view()));
    size = is_regressor(data.options) ? highest - lowest : std::abs(data.machines[0].bias);
  }
  return std::ranges::any_of(data.machines, [&](const Machine& machine) {
    double terms = 0;
    for (std::size_t s = 0; s < machine.support.size(); ++s)
      terms += std::abs(machine.coefficients[s]) * norms[machine.support[s]];
    return kEpsilon<double> * terms * largest_norm > kLargestShare * size;
  });
}

}  // namespace

ModelData portable_form(const Model& model) {
  ModelData data = data_of(model);
  if (is_linear_formulation(data.options)) {
    data.options.formulation = data.classes.empty() ? Formulation::svr : Formulation::svc;
  } else if (data.w.empty() || !sums_cancel(model)) {
    return data;
  }
  // Machines are in order of their positive class, so their w are too.
  data.support_vectors = model.w();
  data.support_rows = all_indices(data.machines.size());
  std::ranges::fill(data.support_counts, 0);
  for (Index m = 0; m < data.machines.size(); ++m) {
    Machine& machine = data.machines[m];
    machine.support = {m};
    machine.coefficients = {1};
    ++data.support_counts[std::max(machine.positive_class, 0)];
  }
  return data;
}

}  // namespace karush
