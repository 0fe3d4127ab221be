#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "io/libsvm/libsvm_model.h"
#include "io/libsvm/libsvm_reader.h"
#include "io/libsvm/libsvm_tools.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/task.h"
#include "svm/model/model_data.h"

namespace karush {
namespace {

constexpr std::array<std::string_view, 11> kNumericKeys{
    "degree", "gamma", "coef0", "nr_class", "total_sv",          "rho",
    "label",  "proba", "probb", "nr_sv",    "prob_density_marks"};

/// LIBSVM writes ±inf for a machine that always gives one answer, as with ν = 1 or a class weight
/// of 0. A huge finite number decides alike.
std::vector<double> parse_rho(std::string_view words) {
  constexpr double kHuge = std::numeric_limits<float>::max();
  std::vector<double> rho;
  for (std::string word; !(word = lower_case(take_word(words))).empty();) {
    require(!word.ends_with("nan"), "rho is {}: the training that wrote this model failed",
            excerpt(word));
    const bool infinite =
        word == "inf" || word == "-inf" || word == "infinity" || word == "-infinity";
    rho.push_back(infinite ? (word[0] == '-' ? -kHuge : kHuge) : parse_numbers(word)[0]);
  }
  return rho;
}

/// The lines up to "SV".
class LibsvmHeader {
 public:
  explicit LibsvmHeader(LineReader& lines) {
    while (const std::optional<std::string_view> line = lines.next()) {
      std::string_view rest = *line;
      const std::string key = lower_case(take_word(rest));
      if (key == "sv") return;
      if (key.empty()) continue;
      with_context(text("{}, line {}", lines.name(), lines.number()),
                   [&] { parse_line(key, rest); });
    }
    refuse("{}: the model is cut short before its line SV", lines.name());
  }

  [[nodiscard]] bool has(const std::string& key) const { return numbers_.contains(key); }

  [[nodiscard]] const std::vector<double>& numbers(const std::string& key,
                                                   std::size_t count) const {
    require(has(key), "the model has no line {}", key);
    const std::vector<double>& found = numbers_.at(key);
    require(found.size() == count, "the line {} has {}, and needs {}", key,
            counted(found.size(), "number"), count);
    return found;
  }

  [[nodiscard]] std::size_t whole(const std::string& key, std::size_t most,
                                  std::size_t position = 0, std::size_t count = 1) const {
    const double value = numbers(key, count)[position];
    require(value >= 0 && value <= static_cast<double>(most) && value == std::floor(value),
            "{} must be a whole number from 0 to {}, not {}", key, most, value);
    return static_cast<std::size_t>(value);
  }

  [[nodiscard]] SvmOptions options() const {
    require(type_ && kernel_, "the model lacks svm_type or kernel_type");
    SvmOptions options{.formulation = kLibsvmTypes.at(type_.value_or(0))};
    Kernel& kernel = options.kernel;
    kernel.type = kLibsvmKernels.at(kernel_.value_or(0));
    if (has_gamma(kernel)) kernel.gamma = numbers("gamma", 1)[0];
    if (traits_of(kernel.type).has_degree)
      kernel.degree = static_cast<int>(whole("degree", 1 << 30));
    if (traits_of(kernel.type).has_coef0) kernel.coef0 = numbers("coef0", 1)[0];
    options.probability = is_classifier(options) && has("proba");
    return options;
  }

 private:
  void parse_line(const std::string& key, std::string_view rest) {
    const auto choice = [&](std::span<const std::string_view> names) {
      const std::string_view word = take_word(rest);
      const std::size_t found = std::ranges::find(names, lower_case(word)) - names.begin();
      require(found < names.size(), "{} is no {} of LIBSVM's", excerpt(word), key);
      return found;
    };
    if (key == "svm_type") {
      type_ = choice(kLibsvmTypeNames);
    } else if (key == "kernel_type") {
      kernel_ = choice(kLibsvmKernelNames);
    } else {
      require(std::ranges::count(kNumericKeys, key) > 0, "{} is no part of a LIBSVM model",
              excerpt(key));
      require(!has(key), "{} appears twice", key);
      numbers_[key] = key == "rho" ? parse_rho(rest) : parse_numbers(rest);
    }
  }

  std::optional<std::size_t> type_;
  std::optional<std::size_t> kernel_;
  std::map<std::string, std::vector<double>> numbers_;
};

/// The lines after "SV", in the file's order: `width` coefficients and a row each.
struct Body {
  std::size_t width = 0;
  std::vector<double> coefficients;
  LibsvmData vectors;
};

Body read_body(LineReader& lines, std::size_t count, std::size_t width,
               std::optional<int> first_index) {
  Body body;
  body.width = width;
  LibsvmReader rows(lines, {.first_index = first_index});
  std::size_t found = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    std::string_view rest = *line;
    if (trimmed(rest).empty()) continue;
    if (++found > count) lines.refuse("there are more support vectors than total_sv, {}", count);
    for (std::size_t j = 0; j < width; ++j) {
      const std::string_view word = take_word(rest);
      const std::optional<double> coefficient = parse_finite(word);
      if (!coefficient) lines.refuse("expected a coefficient, and found {}", excerpt(word));
      body.coefficients.push_back(*coefficient);
    }
    rows.add_row(0, rest);
  }
  require(found == count, "{}: the model is cut short: it has {} of its {} support vectors",
          lines.name(), found, count);
  body.vectors = rows.take();
  return body;
}

/// Sorts the classes. Returns the support vectors' lines in that order.
std::vector<Index> sort_classes(ModelData& model, const LibsvmHeader& header, std::size_t total) {
  const std::vector<double> labels = model.classes;
  const std::size_t classes = labels.size();
  std::ranges::sort(model.classes);
  require(std::ranges::adjacent_find(model.classes) == model.classes.end(),
          "a label appears twice");
  model.class_weights.assign(classes, 1.0);
  model.support_counts.resize(classes);
  std::vector<Index> class_of;
  for (std::size_t c = 0; c < classes; ++c) {
    const Index sorted = std::ranges::lower_bound(model.classes, labels[c]) - model.classes.begin();
    model.libsvm.class_order.push_back(sorted);
    model.support_counts[sorted] = header.whole("nr_sv", total - class_of.size(), c, classes);
    class_of.insert(class_of.end(), model.support_counts[sorted], sorted);
  }
  require(class_of.size() == total, "nr_sv does not add up to total_sv");
  std::vector<Index> order = all_indices(total);
  std::ranges::stable_sort(order, {}, [&](Index line) { return class_of[line]; });
  return order;
}

void fill_machines(ModelData& model, const LibsvmHeader& header, const Body& body,
                   std::span<const Index> line_of) {
  const std::vector<Index> starts = model.support_starts();
  const auto each_pair = [&](const char* key) -> auto& {
    return header.numbers(key, model.machines.size());
  };
  for_each_libsvm_pair(model, [&](const LibsvmPair& pair) {
    Machine& machine = model.machines[pair.machine];
    for (const auto& [own, column] : pair.columns) {
      for (Index vector = starts[own]; vector < starts[own + 1]; ++vector) {
        const double coefficient = body.coefficients[line_of[vector] * body.width + column];
        if (coefficient == 0) continue;
        machine.support.push_back(vector);
        machine.coefficients.push_back(pair.sign * coefficient);
      }
    }
    machine.bias = -pair.sign * each_pair("rho")[pair.number];
    if (!model.options.probability) return;
    machine.sigmoid = {.slope = -each_pair("proba")[pair.number],
                       .offset = -pair.sign * each_pair("probb")[pair.number]};
  });
}

/// The probability estimates of a model without classes.
void fill_estimates(ModelData& model, const LibsvmHeader& header) {
  if (is_regressor(model.options) && header.has("proba")) {
    model.libsvm.error_scale = header.numbers("proba", 1)[0];
  }
  if (!is_regressor(model.options) && header.has("prob_density_marks")) {
    model.libsvm.density_marks = header.numbers("prob_density_marks", kDensityMarks);
  }
}

/// With a precomputed kernel, a support vector is "0:" and its number among the training rows.
void keep_serial_numbers(ModelData& model) {
  RowReader reader(model.support_vectors.view());
  model.columns = 0;
  for (std::size_t i = 0; i < model.support_rows.size(); ++i) {
    const SparseRow row = reader.read(i);
    const double serial = row.size() > 0 && row.columns[0] == 0 ? row.values[0] : 0;
    require(serial >= 1 && serial <= kMaxRows && serial == std::floor(serial),
            "a precomputed kernel's support vector must be 0: and a training row's number");
    model.support_rows[i] = static_cast<Index>(serial) - 1;
    model.columns = std::max<std::size_t>(model.columns, model.support_rows[i] + 1);
  }
  model.support_vectors = empty_rows(model.support_rows.size(), model.columns);
}

/// Everything that the header alone gives.
ModelData start_model(const LibsvmHeader& header) {
  ModelData model;
  model.options = header.options();
  model.libsvm.imported = true;
  std::size_t classes = 0;
  if (is_classifier(model.options)) {
    classes = header.whole("nr_class", kMaxClasses);
    require(classes > 1, "the model has only one class");
    model.classes = header.numbers("label", classes);
    // Checked first, so that a short file cannot claim millions of machines.
    std::ignore = header.numbers("rho", classes * (classes - 1) / 2);
  }
  model.machines = blank_machines(classes, model.options);
  for (Machine& machine : model.machines) {
    machine.certificate = unchecked(Status::not_optimal);
    machine.margin = kNaN;
  }
  return model;
}

Model finish_model(ModelData model, const LibsvmHeader& header, const Body& body) {
  model.support_rows = all_indices(body.vectors.rows.rows());
  std::vector<Index> line_of = model.support_rows;
  model.support_counts = {static_cast<Index>(line_of.size())};
  if (!model.classes.empty()) line_of = sort_classes(model, header, line_of.size());
  fill_machines(model, header, body, line_of);
  if (model.classes.empty()) fill_estimates(model, header);
  model.support_vectors = copy_rows(body.vectors.rows.view(), line_of);
  model.columns = body.vectors.rows.columns;
  const bool precomputed = model.options.kernel.type == KernelType::precomputed;
  if (precomputed) keep_serial_numbers(model);
  check_consistency(model, {});
  Model result(std::move(model));
  result.annotations().first_index = precomputed ? 1 : body.vectors.first_index;
  return result;
}

}  // namespace

bool is_libsvm_model(std::string_view start) {
  return lower_case(start.substr(0, 16)).find("svm_type") != std::string::npos;
}

Model read_libsvm_model(std::istream& stream, const std::string& name,
                        std::optional<int> first_index) {
  LineReader lines(stream, name);
  const LibsvmHeader header(lines);
  ModelData model = with_context(name, [&] { return start_model(header); });
  if (model.options.kernel.type == KernelType::precomputed) first_index = 0;
  const std::size_t total = with_context(name, [&] { return header.whole("total_sv", kMaxRows); });
  const std::size_t width = std::max<std::size_t>(model.classes.size(), 2) - 1;
  const Body body = read_body(lines, total, width, first_index);
  return with_context(name, [&] { return finish_model(std::move(model), header, body); });
}

}  // namespace karush
