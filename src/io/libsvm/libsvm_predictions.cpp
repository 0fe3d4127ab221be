#include "io/libsvm/libsvm_predictions.h"

#include <cmath>

#include "base/require.h"
#include "svm/formulations/options.h"
#include "svm/model/voting.h"
#include "svm/probability/libsvm_estimates.h"

namespace karush {
namespace {

std::string format_libsvm_probabilities(const ModelData& model, std::span<const double> values) {
  if (is_regressor(model.options)) return "";
  if (model.classes.empty()) {
    const double inside = one_class_probability(model.libsvm.density_marks, values[0]);
    return text(" {:g} {:g}", inside, 1 - inside);
  }
  std::vector<double> probabilities(model.classes.size());
  couple_probabilities(model, values, probabilities);
  std::string line;
  for (const Index c : model.class_order()) line += text(" {:g}", probabilities[c]);
  return line;
}

}  // namespace

LibsvmPredictions::LibsvmPredictions(const Model& model, bool probability)
    : model_(data_of(model)),
      probability_(probability),
      evaluation_(model.classes().empty() && !is_regressor(model.options()) ? std::vector{-1.0, 1.0}
                                                                            : model.classes(),
                  {}, 1) {
  const LibsvmExtras& extras = model_.libsvm;
  require(!probability || model_.options.probability || extras.error_scale ||
              !extras.density_marks.empty(),
          "the model has no probabilities; train it with -b 1");
}

std::string LibsvmPredictions::heading() const {
  if (!probability_ || is_regressor(model_.options)) return "";
  if (model_.classes.empty()) return "label normal outlier\n";
  std::string line = "labels";
  for (const Index c : model_.class_order()) line += text(" {:.17g}", model_.classes[c]);
  return line + '\n';
}

std::string LibsvmPredictions::add(std::span<const double> truth,
                                   std::span<const double> decision_values) {
  const std::size_t machines = model_.machines.size();
  std::string lines;
  Predictions predictions;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const std::span values = decision_values.subspan(i * machines, machines);
    predictions.labels.push_back((probability_ ? label_of : label_by_votes)(model_, values));
    lines += text("{:.17g}{}\n", predictions.labels.back(),
                  probability_ ? format_libsvm_probabilities(model_, values) : "");
  }
  evaluation_.add(truth, predictions);
  return lines;
}

std::string LibsvmPredictions::summary() const {
  if (!is_regressor(model_.options)) {
    const double accuracy = evaluation_.score(Metric::accuracy).value;
    const auto rows = static_cast<double>(evaluation_.rows());
    return text("Accuracy = {:g}% ({:.0f}/{:.0f}) (classification)\n", 100 * accuracy,
                accuracy * rows, rows);
  }
  std::string lines;
  if (const std::optional<double> sigma = model_.libsvm.error_scale; probability_ && sigma) {
    lines = text(
        "Prob. model for test data: target value = predicted value + z,\n"
        "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={:g}\n",
        *sigma);
  }
  return lines + text(
                     "Mean squared error = {:g} (regression)\n"
                     "Squared correlation coefficient = {:g} (regression)\n",
                     std::pow(evaluation_.score(Metric::rmse).value, 2),
                     evaluation_.squared_correlation());
}

}  // namespace karush
