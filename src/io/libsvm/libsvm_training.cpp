#include "io/libsvm/libsvm_training.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/row_reader.h"
#include "io/libsvm/libsvm_pairs.h"
#include "karush/karush.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/options.h"
#include "svm/probability/libsvm_estimates.h"

namespace karush {
namespace {

/// LIBSVM lists the classes as they first appear, but always +1 before −1 if those are all.
std::vector<Index> libsvm_class_order(const std::vector<double>& classes,
                                      std::span<const double> labels) {
  if (classes == std::vector{-1.0, 1.0}) return {1, 0};
  std::vector<std::size_t> first_row(classes.size());
  for (std::size_t c = 0; c < classes.size(); ++c) {
    first_row[c] = std::ranges::find(labels, classes[c]) - labels.begin();
  }
  std::vector<Index> order = all_indices(classes.size());
  std::ranges::sort(order, {}, [&](Index c) { return first_row[c]; });
  return order;
}

/// `rows` counts the machine's training rows, and `sign` is as in `LibsvmPair`.
std::string describe_libsvm_machine(const ModelData& model, const Machine& machine, double rows,
                                    double sign) {
  const SvmOptions& options = model.options;
  const auto weight_of = [&](std::int32_t c) { return c >= 0 ? model.class_weights[c] : 1; };
  const double positive_weight = weight_of(machine.positive_class);
  const double negative_weight = weight_of(machine.negative_class);
  double mean_alpha = 0;
  for (const double coefficient : machine.coefficients) mean_alpha += std::abs(coefficient) / rows;

  // Each formulation also reports the parameter that gives the same solution in its C or ν
  // counterpart.
  std::string counterpart;
  double C = options.C;
  double objective = -machine.certificate.dual_objective;
  if (options.formulation == Formulation::nu_svc) {
    C = mean_alpha / options.nu;  // The coefficients are α/ρ, and C = 1/ρ.
    objective *= C * C;
    counterpart = text("C = {:f}\n", C);
  } else if (options.formulation == Formulation::nu_svr) {
    counterpart = text("epsilon = {:f}\n", machine.epsilon);
  } else if (options.formulation == Formulation::one_class) {
    C = 1;
  } else if (positive_weight == negative_weight) {
    counterpart = text("nu = {:f}\n", mean_alpha / (C * positive_weight));
  }
  const auto bounded = std::ranges::count_if(machine.coefficients, [&](double beta) {
    return std::abs(beta) >= (1 - 1e-9) * C * (beta > 0 ? positive_weight : negative_weight);
  });
  return text("optimization finished, #iter = {}\n{}obj = {:f}, rho = {:f}\nnSV = {}, nBSV = {}\n",
              machine.certificate.iterations, counterpart, objective, -sign * machine.bias,
              machine.support.size(), bounded);
}

}  // namespace

SvmOptions with_libsvm_defaults(SvmOptions options, const LibsvmData& data) {
  const SvmOptions usual;
  const FormulationTraits& traits = traits_of(options.formulation);
  if (!traits.has_C) options.C = usual.C;
  if (!traits.has_nu) options.nu = usual.nu;
  if (!traits.has_epsilon) options.epsilon = usual.epsilon;
  if (options.formulation != Formulation::svc) options.class_weight.clear();
  options.probability = options.probability && is_classifier(options);
  Kernel& kernel = options.kernel;
  const auto features = static_cast<double>(data.rows.columns + data.first_index) - 1;
  if (kernel.gamma.value_or(0) == 0) kernel.gamma = 1 / std::max(features, 1.0);
  if (!has_gamma(kernel)) kernel.gamma.reset();
  if (!traits_of(kernel.type).has_degree) kernel.degree = usual.kernel.degree;
  if (!traits_of(kernel.type).has_coef0) kernel.coef0 = 0;
  return options;
}

Model train_as_libsvm(const LibsvmTrainingRows& rows, const SvmOptions& options, bool probability) {
  const Dataset data = rows.data.dataset();
  const Model fitted = train(data, options);
  ModelData model = data_of(fitted);
  if (probability && is_regressor(options)) {
    model.libsvm.error_scale = estimate_error_scale(data, options, {});
  } else if (probability && !is_classifier(options)) {
    model.libsvm.density_marks = estimate_density_marks(fitted.decision_values(data.rows));
  }
  model.libsvm.class_order = libsvm_class_order(model.classes, rows.data.labels);
  if (!rows.kernel_columns.empty()) {
    for (Index& row : model.support_rows) row = rows.kernel_columns[row];
    model.columns = std::ranges::max(rows.kernel_columns) + 1;
    model.support_vectors = empty_rows(model.support_rows.size(), model.columns);
  }
  Model result(std::move(model));
  result.annotations().first_index = rows.data.first_index;
  return result;
}

std::string cross_validate_as_libsvm(const Dataset& data, const SvmOptions& options,
                                     std::size_t folds) {
  const std::vector<double> predictions =
      cross_validate(data, options, make_splits(data, options, folds)).predictions;
  std::set<double> classes;
  if (!is_regressor(options)) classes.insert(predictions.begin(), predictions.end());
  Evaluation evaluation({classes.begin(), classes.end()});
  evaluation.add(data.labels, {.labels = predictions});
  if (!is_regressor(options)) {
    return text("Cross Validation Accuracy = {:g}%\n",
                100 * evaluation.score(Metric::accuracy).value);
  }
  return text(
      "Cross Validation Mean squared error = {:g}\n"
      "Cross Validation Squared correlation coefficient = {:g}\n",
      std::pow(evaluation.score(Metric::rmse).value, 2), evaluation.squared_correlation());
}

std::string describe_libsvm_fit(const Model& model, const LibsvmData& data) {
  const ModelData& fitted = data_of(model);
  std::vector<double> class_sizes;
  class_sizes.reserve(fitted.classes.size());
  for (const double label : fitted.classes) {
    class_sizes.push_back(static_cast<double>(std::ranges::count(data.labels, label)));
  }
  std::string lines;
  if (fitted.classes.empty()) {
    const auto rows = static_cast<double>(data.labels.size());
    lines = describe_libsvm_machine(fitted, fitted.machines[0], rows, 1);
  }
  for_each_libsvm_pair(fitted, [&](const LibsvmPair& pair) {
    const Machine& machine = fitted.machines[pair.machine];
    const double rows = class_sizes[machine.positive_class] + class_sizes[machine.negative_class];
    lines += describe_libsvm_machine(fitted, machine, rows, pair.sign);
  });
  const Certificate certificate = model.certificate();
  lines += text("KKT violation = {:.2g}", certificate.kkt_violation);
  if (!std::isnan(certificate.duality_gap))
    lines += text(", duality gap = {:.2g}", certificate.duality_gap);
  lines += text(" ({})\n", to_string(certificate.status));
  if (!fitted.classes.empty()) lines += text("Total nSV = {}\n", fitted.support_rows.size());
  return lines;
}

}  // namespace karush
