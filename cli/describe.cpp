#include "describe.h"

#include <cmath>

#include "base/require.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"

namespace karush::cli {
namespace {

void describe_options(Report& report, const Model& model) {
  const SvmOptions& options = model.options();
  const Kernel& kernel = options.kernel;
  const Formulation formulation = options.formulation;
  const FormulationTraits& traits = traits_of(formulation);
  std::string shown(to_string(formulation));
  if (traits.has_C)
    shown += is_hard_margin(options) ? ", hard margin" : text(", C = {:g}", options.C);
  if (traits.has_nu) shown += text(", nu = {:g}", options.nu);
  if (traits.has_epsilon) shown += text(", epsilon = {:g}", options.epsilon);
  const bool imported = data_of(model).libsvm.imported;
  if (imported) shown = text("{}, from a LIBSVM file", to_string(formulation));
  report.add("formulation", to_string(formulation), "formulation", shown);
  report.add("kernel", to_string(kernel.type), "kernel",
             text("{}{}", to_string(kernel.type),
                  kernel.gamma ? text(", gamma = {:g}", *kernel.gamma) : ""));
  if (kernel.gamma) report.add("gamma", *kernel.gamma);
  if (!imported) report.add("C", is_hard_margin(options) ? Json("inf") : Json(options.C));
}

Json describe_machines(const Model& model) {
  Json machines = Json::array();
  for (const Machine& machine : model.machines()) {
    Json& json = machines.emplace_back();
    for (const auto& [key, index] : {std::pair("positive_class", machine.positive_class),
                                     std::pair("negative_class", machine.negative_class)}) {
      if (index >= 0) json[key] = label_json(model, model.classes()[index]);
    }
    json["support_vectors"] = machine.support.size();
    json["bias"] = machine.bias;
    json["margin"] = machine.margin;
    json["certificate"] = to_json(machine.certificate);
  }
  return machines;
}

}  // namespace

void describe_model(Report& report, const Model& model) {
  report.add("columns", model.columns());
  report.add("classes", classes_json(model));
  describe_options(report, model);
  const std::size_t support = model.support_rows().size();
  report.add("support_vectors", support, "support vectors", text("{}", support));
  if (model.machines().size() == 1) {
    const Machine& machine = model.machines()[0];
    report.add("bias", machine.bias, "bias", text("{:.6g}", machine.bias));
    if (!model.classes().empty() && !std::isnan(machine.margin)) {
      report.add("margin", machine.margin, "margin", text("{:.6g}", machine.margin));
    }
  }
  if (!data_of(model).libsvm.imported) report.add(model.certificate());
  report.add("machines", describe_machines(model));
}

}  // namespace karush::cli
