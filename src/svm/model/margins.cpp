#include "svm/model/margins.h"

#include <cmath>

#include "base/require.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"

namespace karush {

double margin_of(const Model& model, const Machine& machine, double label, double value) {
  if (is_regressor(model.options())) return machine.epsilon - std::abs(label - value);
  const std::vector<double>& classes = model.classes();
  if (classes.empty() || label == classes[machine.positive_class]) return value;
  return machine.negative_class < 0 || label == classes[machine.negative_class] ? -value : kNaN;
}

double required_margin(const Model& model) { return model.classes().empty() ? 0 : 1; }

RowMargins row_margins(const Model& model, const Dataset& data, const Control& control) {
  require(!data_of(model).libsvm.imported,
          "a model from a LIBSVM file does not have the numbers of its training rows");
  require_trained_on(data_of(model), data.rows);
  std::vector<double> values = model.decision_values(data.rows, control);
  RowMargins rows{.alpha = std::vector<double>(values.size()), .margin = {}, .slack = {}};
  rows.slack = rows.alpha;
  const std::size_t machines = model.machines().size();
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double label = data.labels.empty() ? 0 : data.labels[k / machines];
    values[k] = margin_of(model, model.machines()[k % machines], label, values[k]);
    rows.slack[k] = std::fmax(0, required_margin(model) - values[k]);
  }
  rows.margin = std::move(values);
  for (std::size_t m = 0; m < machines; ++m) {
    const Machine& machine = model.machines()[m];
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const std::size_t row = model.support_rows()[machine.support[s]];
      rows.alpha[row * machines + m] = std::abs(machine.coefficients[s]);
    }
  }
  return rows;
}

}  // namespace karush
