#include "io/libsvm/libsvm_tools.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/numbers.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "io/libsvm/libsvm_model.h"
#include "karush/karush.h"
#include "karush/tuning.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/model/voting.h"

namespace karush {
namespace {

/// The probability that a row with this decision value is no outlier.
double one_class_probability(std::span<const double> marks, double decision_value) {
  const auto passed = std::ranges::count_if(marks, [&](double m) { return m <= decision_value; });
  return std::clamp(static_cast<double>(passed) / kDensityMarks, 0.001, 0.999);
}

/// The decision values at which a one-class probability steps up: five by quantiles on each side of
/// 0 (Que and Lin, 2022). Empty if a side has fewer than five rows.
std::vector<double> estimate_density_marks(std::vector<double> decision_values) {
  constexpr std::size_t kHalf = kDensityMarks / 2;
  std::ranges::sort(decision_values);
  const std::size_t outside =
      std::ranges::lower_bound(decision_values, 0) - decision_values.begin();
  const std::size_t inside = decision_values.size() - outside;
  if (outside < kHalf || inside < kHalf) return {};
  const auto quantile = [&](std::size_t i) {
    if (i == kHalf) return 0.0;
    return decision_values[i < kHalf ? i * outside / kHalf
                                     : outside - 1 + (i - kHalf) * inside / kHalf];
  };
  std::vector<double> marks(kDensityMarks);
  for (std::size_t i = 0; i < kDensityMarks; ++i) marks[i] = (quantile(i) + quantile(i + 1)) / 2;
  return marks;
}

/// The scale of a Laplace distribution of a regression's held-out errors, without those beyond
/// five standard deviations (Lin and Weng, 2004).
double estimate_error_scale(const Dataset& data, const SvmOptions& options) {
  const std::vector<Split> splits =
      make_splits(data, options, std::min<std::size_t>(5, data.labels.size()));
  std::vector<double> errors = cross_validate(data, options, splits).predictions;
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = std::abs(errors[i] - data.labels[i]);
  const auto mean = [&] {
    return std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size());
  };
  const double deviation = std::numbers::sqrt2 * mean();
  std::erase_if(errors, [&](double error) { return error > 5 * deviation; });
  return mean();
}

std::optional<std::string_view> next_filled_line(LineReader& lines) {
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!trimmed(*line).empty()) return trimmed(*line);
  }
  return std::nullopt;
}

/// The line's `count` numbers, of which the last two are a range.
std::vector<double> parse_scaling_line(LineReader& lines, std::optional<std::string_view> line,
                                       std::size_t count) {
  if (!line) lines.refuse("the file is cut short");
  std::vector<double> numbers = with_context(text("{}, line {}", lines.name(), lines.number()),
                                             [&] { return parse_numbers(*line); });
  if (numbers.size() != count) lines.refuse("expected {} numbers, not {}", count, numbers.size());
  if (numbers[count - 2] > numbers[count - 1]) lines.refuse("the range ends below its start");
  return numbers;
}

ValueRange read_value_range(LineReader& lines) {
  const std::vector<double> ends = parse_scaling_line(lines, next_filled_line(lines), 2);
  return {.low = ends[0], .high = ends[1]};
}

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

std::string format_libsvm_probabilities(const ModelData& model, std::span<const double> values) {
  if (is_regressor(model.options)) return "";
  if (model.classes.empty()) {
    const double inside = one_class_probability(model.libsvm.density_marks, values[0]);
    return text(" {:g} {:g}", inside, 1 - inside);
  }
  std::vector<double> probabilities(model.classes.size());
  couple_probabilities(model, 0, values, probabilities);
  std::string line;
  for (const Index c : model.class_order()) line += text(" {:g}", probabilities[c]);
  return line;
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
    model.libsvm.error_scale = estimate_error_scale(data, options);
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
  if (fitted.classes.empty()) class_sizes = {static_cast<double>(data.labels.size())};
  std::string lines;
  for_each_libsvm_pair(fitted, [&](const LibsvmPair& pair) {
    double rows = 0;
    for (const auto& [own, column] : pair.columns) rows += class_sizes[own];
    lines += describe_libsvm_machine(fitted, fitted.machines[pair.machine], rows, pair.sign);
  });
  const Certificate certificate = model.certificate();
  lines += text("KKT violation = {:.2g}", certificate.kkt_violation);
  if (!std::isnan(certificate.duality_gap))
    lines += text(", duality gap = {:.2g}", certificate.duality_gap);
  lines += text(" ({})\n", to_string(certificate.status));
  if (!fitted.classes.empty()) lines += text("Total nSV = {}\n", fitted.support_rows.size());
  return lines;
}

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
    predictions.labels.push_back(probability_ ? label_of(model_, 0, values)
                                              : label_by_votes(model_, values));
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

void measure_ranges(const LibsvmData& data, LibsvmScaling& scaling) {
  const auto [lowest, highest] = std::ranges::minmax(data.labels);
  scaling.labels = {.low = lowest, .high = highest};
  struct Seen {
    ValueRange range{.low = kInfinity, .high = -kInfinity};
    std::size_t rows = 0;
  };
  std::unordered_map<std::int32_t, Seen> columns;
  for (std::size_t k = 0; k < data.rows.values.size(); ++k) {
    auto& [range, rows] = columns[data.rows.indices[k]];
    range = {std::min(range.low, data.rows.values[k]), std::max(range.high, data.rows.values[k])};
    ++rows;
  }
  for (auto [column, seen] : columns) {
    ValueRange& range = seen.range;
    if (seen.rows < data.rows.rows()) range = {std::min(range.low, 0.0), std::max(range.high, 0.0)};
    if (range.low != range.high) scaling.features[column + data.first_index] = range;
  }
}

std::size_t write_scaled_rows(std::ostream& stream, const LibsvmData& data,
                              const LibsvmScaling& scaling) {
  using Pair = std::pair<std::int64_t, double>;
  std::vector<Pair> images_of_zero;
  for (const auto& [index, range] : scaling.features) {
    const double image = range.map(0, scaling.to);
    if (image != 0) images_of_zero.emplace_back(index, image);
  }
  const SparseMatrix& rows = data.rows;
  std::size_t written = 0;
  std::vector<Pair> given;
  std::vector<Pair> all;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    given.clear();
    for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      const auto feature = scaling.features.find(rows.indices[k] + data.first_index);
      if (feature == scaling.features.end()) continue;
      given.emplace_back(feature->first, feature->second.map(rows.values[k], scaling.to));
    }
    all.clear();
    std::ranges::set_union(given, images_of_zero, std::back_inserter(all), {}, &Pair::first,
                           &Pair::first);
    const double label = data.labels[i];
    std::string line =
        text("{:.17g} ", scaling.labels_to ? scaling.labels.map(label, *scaling.labels_to) : label);
    for (const auto& [index, value] : all) {
      require(std::isfinite(value), "row {}, index {}: the scaled value is too large for float64",
              i + 1, index);
      if (value != 0) line += text("{}:{:g} ", index, value);
      written += value != 0;
    }
    stream << line << '\n';
  }
  return written;
}

std::string format_scaling(const LibsvmScaling& scaling) {
  const auto line = [](const ValueRange& range) {
    return text("{:.17g} {:.17g}\n", range.low, range.high);
  };
  std::string file =
      scaling.labels_to ? "y\n" + line(*scaling.labels_to) + line(scaling.labels) : "";
  file += "x\n" + line(scaling.to);
  for (const auto& [index, range] : scaling.features) file += text("{} {}", index, line(range));
  return file;
}

void read_scaling(std::istream& stream, const std::string& name, LibsvmScaling& scaling) {
  LineReader lines(stream, name);
  std::string section = lower_case(next_filled_line(lines).value_or(""));
  if (section == "y") {
    scaling.labels_to = read_value_range(lines);
    scaling.labels = read_value_range(lines);
    section = lower_case(next_filled_line(lines).value_or(""));
  }
  if (section != "x") lines.refuse("expected the x of a file from svm-scale -s");
  scaling.to = read_value_range(lines);
  scaling.features.clear();
  while (const std::optional<std::string_view> line = next_filled_line(lines)) {
    const std::vector<double> numbers = parse_scaling_line(lines, line, 3);
    const double index = numbers[0];
    if (index < 0 || index >= kMaxColumns || index != std::floor(index)) {
      lines.refuse("the index {} is not a whole number from 0 to {}", index, kMaxColumns - 1);
    }
    if (numbers[1] == numbers[2]) continue;
    const ValueRange range{.low = numbers[1], .high = numbers[2]};
    if (!scaling.features.emplace(static_cast<std::int64_t>(index), range).second) {
      lines.refuse("index {} appears twice", index);
    }
  }
}

}  // namespace karush
