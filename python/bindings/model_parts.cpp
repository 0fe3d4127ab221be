// A model from the parts that another library fitted, and a model's view of its training rows.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "certify/svm_certificate.h"
#include "conversions.h"
#include "data/row_reader.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/model/voting.h"

namespace karush::python {
namespace {

/// A machine's support, coefficients, bias, and sigmoid slope and offset.
using MachineParts = std::tuple<Vector<Index>, Vector<double>, double, double, double>;

/// The arguments are named for the members of `ModelData`. The model has no certificate.
Model assemble_model(const SvmOptions& options, const Vector<double>& classes,
                     const Vector<double>& class_weights, const std::vector<MachineParts>& machines,
                     nb::handle support_vectors, const Vector<Index>& support_rows,
                     const Vector<Index>& support_counts, const Vector<double>& w) {
  const FormulationTraits& traits = traits_of(options.formulation);
  const Rows rows(support_vectors);
  ModelData model;
  model.options = options;
  model.columns = rows.view().columns();
  model.classes = vector_of(classes);
  model.class_weights = vector_of(class_weights);
  model.support_vectors = copy_rows(rows.view(), all_indices(rows.view().rows()));
  model.support_rows = vector_of(support_rows);
  model.support_counts = vector_of(support_counts);
  model.w = vector_of(w);
  // A decision value of exactly 0 goes to the later class in this order, as in scikit-learn.
  if (traits.is_linear && model.classes.size() == 2) model.libsvm.class_order = {1, 0};
  model.machines = blank_machines(model.classes.size(), options);
  for (std::size_t m = 0; m < model.machines.size(); ++m) {
    const auto& [support, coefficients, bias, slope, offset] = machines.at(m);
    Machine& machine = model.machines[m];
    machine.support = vector_of(support);
    machine.coefficients = vector_of(coefficients);
    machine.bias = bias;
    machine.margin = kNaN;
    machine.epsilon = traits.has_epsilon ? options.epsilon : 0;
    if (traits.has_nu && traits.purpose == Purpose::regression) machine.epsilon = kNaN;
    machine.sigmoid = {.slope = slope, .offset = offset};
    machine.certificate = unchecked(Status::not_optimal);
  }
  check_consistency(model, {});
  return Model(std::move(model));
}

nb::object margins_of_rows(const Model& model, const Data& data, const Control& control) {
  RowMargins rows = without_gil([&] { return row_margins(model, data.view(), control); });
  return nb::make_tuple(to_array(std::move(rows.alpha)), to_array(std::move(rows.margin)),
                        to_array(std::move(rows.slack)));
}

}  // namespace

void bind_model_parts(nb::module_& module) {
  module.def("assemble_model", assemble_model);
  module.def("portable_form", [](const Model& model) { return Model(portable_form(model)); });
  module.def("load_model", load_model);
  module.def("row_margins", margins_of_rows);
}

}  // namespace karush::python
