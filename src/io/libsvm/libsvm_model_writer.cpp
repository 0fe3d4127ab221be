#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "data/row_reader.h"
#include "io/libsvm/libsvm_model.h"
#include "kernel/functions/kernel.h"
#include "svm/model/model_data.h"

namespace karush {
namespace {

void require_expressible(const Model& model) {
  const Annotations& annotations = model.annotations();
  require(annotations.table.columns.empty(),
          "a LIBSVM model cannot hold a table's column names, categories and scaling");
  require(model.targets() == 1, "a LIBSVM model cannot hold many targets");
  require(annotations.class_names.empty(), "a LIBSVM model cannot hold classes that have names");
  require(model.machines()[0].negative_class >= 0 || model.classes().empty(),
          "a LIBSVM model cannot hold machines of one class against the rest");
  for (const double label : model.classes()) {
    require(is_libsvm_label(label), "a LIBSVM model's labels are 32-bit integers, and {} is not",
            label);
  }
}

std::string line_of(std::string_view key, std::span<const double> numbers) {
  std::string line(key);
  for (const double number : numbers) line += text(" {}", number + 0.0);
  return numbers.empty() ? "" : line + '\n';
}

std::string describe_kernel(const SvmOptions& options) {
  const Kernel& kernel = options.kernel;
  const auto index_in = [](const auto& all, auto one, const char* kind) {
    const std::size_t index = std::ranges::find(all, one) - all.begin();
    require(index < all.size(), "LIBSVM has no {} {}", to_string(one), kind);
    return index;
  };
  std::string lines =
      text("svm_type {}\nkernel_type {}\n",
           kLibsvmTypeNames.at(index_in(kLibsvmTypes, options.formulation, "formulation")),
           kLibsvmKernelNames.at(index_in(kLibsvmKernels, kernel.type, "kernel")));
  if (traits_of(kernel.type).has_degree) lines += text("degree {}\n", kernel.degree);
  if (has_gamma(kernel)) lines += text("gamma {}\n", kernel.gamma.value_or(1));
  if (traits_of(kernel.type).has_coef0) lines += text("coef0 {}\n", kernel.coef0);
  return lines;
}

/// The machines' numbers, in the file's order.
struct Numbers {
  std::vector<double> rho, prob_a, prob_b, labels, counts;
  /// `width` for each support vector.
  std::vector<double> coefficients;
  std::size_t width = 0;
};

Numbers gather_numbers(const ModelData& model) {
  Numbers numbers;
  numbers.width = std::max<std::size_t>(model.classes.size(), 2) - 1;
  numbers.coefficients.resize(model.support_rows.size() * numbers.width);
  const std::vector<Index> starts = model.support_starts();
  for (const Index c : model.class_order()) {
    numbers.labels.push_back(model.classes[c]);
    numbers.counts.push_back(model.support_counts[c]);
  }
  for_each_libsvm_pair(model, [&](const LibsvmPair& pair) {
    const Machine& machine = model.machines[pair.machine];
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const Index vector = machine.support[s];
      const auto [last_class, last_column] = pair.columns.back();
      const std::size_t column =
          vector >= starts[last_class] ? last_column : pair.columns[0].second;
      numbers.coefficients[vector * numbers.width + column] = pair.sign * machine.coefficients[s];
    }
    numbers.rho.push_back(-pair.sign * machine.bias);
    if (!model.options.probability) return;
    numbers.prob_a.push_back(-machine.sigmoid.slope);
    numbers.prob_b.push_back(-pair.sign * machine.sigmoid.offset);
  });
  if (model.classes.empty() && model.libsvm.error_scale)
    numbers.prob_a = {*model.libsvm.error_scale};
  return numbers;
}

std::string format_model(const ModelData& model, int first_index) {
  const Numbers numbers = gather_numbers(model);
  std::string file =
      describe_kernel(model.options) +
      text("nr_class {}\ntotal_sv {}\n", numbers.width + 1, model.support_rows.size());
  file += line_of("rho", numbers.rho) + line_of("label", numbers.labels) +
          line_of("probA", numbers.prob_a) + line_of("probB", numbers.prob_b) +
          line_of("prob_density_marks", model.libsvm.density_marks) +
          line_of("nr_sv", numbers.counts) + "SV\n";

  const std::vector<Index> starts = model.support_starts();
  RowReader reader(model.support_vectors.view());
  for (const Index c : model.classes.empty() ? std::vector<Index>{0} : model.class_order()) {
    for (Index vector = starts[c]; vector < starts[c + 1]; ++vector) {
      for (std::size_t j = 0; j < numbers.width; ++j) {
        file += text("{} ", numbers.coefficients[vector * numbers.width + j] + 0.0);
      }
      if (model.options.kernel.type == KernelType::precomputed) {
        file += text("0:{} ", model.support_rows[vector] + 1);
      }
      const SparseRow row = reader.read(vector);
      for (std::size_t k = 0; k < row.size(); ++k) {
        file += text("{}:{} ", row.columns[k] + first_index, row.values[k]);
      }
      file += '\n';
    }
  }
  return file;
}

}  // namespace

bool is_libsvm_label(double label) {
  return label == std::floor(label) && std::abs(label) < 0x1p31;
}

std::string to_libsvm_model(const Model& model) {
  require_expressible(model);
  return format_model(portable_form(model), model.annotations().first_index);
}

}  // namespace karush
