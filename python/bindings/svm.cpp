#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"

namespace karush::python {
namespace {

using namespace nb::literals;

template <class Value>
void bind_kernel_field(nb::class_<SvmOptions>& type, const char* name, Value Kernel::* member) {
  type.def_prop_rw(
      name, [member](const SvmOptions& o) { return o.kernel.*member; },
      [member](SvmOptions& o, Value value) { o.kernel.*member = value; }, nb::arg().none());
}

void bind_options(nb::module_& module) {
  nb::class_<SvmOptions> type(module, "Options");
  type.def(nb::init<>())
      .def_prop_rw(
          "formulation", [](const SvmOptions& o) { return to_string(o.formulation); },
          [](SvmOptions& o, std::string_view name) { o.formulation = parse_formulation(name); })
      .def_prop_rw(
          "kernel", [](const SvmOptions& o) { return to_string(o.kernel.type); },
          [](SvmOptions& o, std::string_view name) { o.kernel.type = parse_kernel_type(name); })
      .def_prop_rw(
          "predict_by", [](const SvmOptions& o) { return to_string(o.predict_by); },
          [](SvmOptions& o, std::string_view name) { o.predict_by = parse_predict_by(name); })
      .def_prop_ro("labels_by_probability", labels_by_probability)
      .def_rw("C", &SvmOptions::C)
      .def_rw("nu", &SvmOptions::nu)
      .def_rw("epsilon", &SvmOptions::epsilon)
      .def_rw("class_weight", &SvmOptions::class_weight)
      .def_rw("balance_classes", &SvmOptions::balance_classes)
      .def_rw("probability", &SvmOptions::probability)
      .def_rw("seed", &SvmOptions::seed)
      .def_rw("shrinking", &SvmOptions::shrinking)
      .def_rw("l1_penalty", &SvmOptions::l1_penalty)
      .def_rw("squared_loss", &SvmOptions::squared_loss)
      .def_rw("fit_intercept", &SvmOptions::fit_intercept)
      .def_rw("tol", &SvmOptions::tol)
      .def_rw("max_iter", &SvmOptions::max_iter)
      .def_rw("cache_size", &SvmOptions::cache_size);
  bind_kernel_field(type, "gamma", &Kernel::gamma);
  bind_kernel_field(type, "degree", &Kernel::degree);
  bind_kernel_field(type, "coef0", &Kernel::coef0);
}

void bind_parts(nb::module_& module) {
  nb::class_<Annotations>(module, "Annotations")
      .def_rw("class_names", &Annotations::class_names)
      .def_rw("column_names", &Annotations::column_names)
      .def_ro("first_index", &Annotations::first_index)
      .def_ro("table", &Annotations::table)
      .def_rw("notes", &Annotations::notes);
  nb::class_<Machine>(module, "Machine")
      .def_ro("positive_class", &Machine::positive_class)
      .def_ro("negative_class", &Machine::negative_class)
      .def_ro("bias", &Machine::bias)
      .def_ro("margin", &Machine::margin)
      .def_ro("epsilon", &Machine::epsilon)
      .def("sigmoid", [](const Machine& m) { return std::pair(m.sigmoid.slope, m.sigmoid.offset); })
      .def("support", [](const Machine& m) { return to_array(m.support); })
      .def("coefficients", [](const Machine& m) { return to_array(m.coefficients); })
      .def("certificate", [](const Machine& m) { return to_dict(m.certificate); });
}

template <auto kMethod>
nb::object map_rows(const Model& model, nb::handle matrix, const Control& control) {
  const Rows rows(matrix);
  return to_array(without_gil([&] { return (model.*kMethod)(rows.view(), control); }));
}

nb::object shapley_values(const Model& model, nb::handle matrix, nb::handle others,
                          const Control& control) {
  const Rows rows(matrix);
  const Rows background(others);
  return to_array(
      without_gil([&] { return model.shapley_values(rows.view(), background.view(), control); }));
}

Model from_bytes(const nb::bytes& bytes) {
  return Model::from_bytes({bytes.c_str(), bytes.size()});
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_prop_ro("options", &Model::options)
      .def_prop_ro("columns", &Model::columns)
      .def_prop_ro("targets", &Model::targets)
      .def_prop_ro("imported", [](const Model& m) { return data_of(m).libsvm.imported; })
      .def_prop_ro("annotations", [](Model& m) -> Annotations& { return m.annotations(); })
      .def("machines", &Model::machines, nb::rv_policy::reference_internal)
      .def("classes", [](const Model& m) { return to_array(m.classes()); })
      .def("class_order", [](const Model& m) { return to_array(m.class_order()); })
      .def("class_weights", [](const Model& m) { return to_array(m.class_weights()); })
      .def("support_rows", [](const Model& m) { return to_array(m.support_rows()); })
      .def("support_counts", [](const Model& m) { return to_array(m.support_counts()); })
      .def("support_vectors", [](const Model& m) { return to_csr(m.support_vectors()); })
      .def("w", [](const Model& m) { return to_csr(m.w()); })
      .def("certificate", [](const Model& m) { return to_dict(m.certificate()); })
      .def("decision_values", map_rows<&Model::decision_values>)
      .def("class_scores", map_rows<&Model::class_scores>)
      .def("probabilities", map_rows<&Model::probabilities>)
      .def("predict", map_rows<&Model::predict>)
      .def("shapley_values", shapley_values)
      .def("save", &Model::save)
      .def_static("load", &Model::load)
      .def_static("from_bytes", from_bytes)
      .def("to_bytes", [](const Model& model) {
        const std::string bytes = model.to_bytes();
        return nb::bytes(bytes.data(), bytes.size());
      });
}

Model train_model(const Model* start, const Data& data, const SvmOptions& options,
                  const Control& control) {
  const nb::gil_scoped_release released;
  return start != nullptr ? retrain(*start, data.view(), options, control)
                          : train(data.view(), options, control);
}

nb::dict verify_model(const Model& model, const Data& data, const Control& control) {
  return to_dict(without_gil([&] { return verify(model, data.view(), control); }));
}

using SplitArrays = std::vector<std::pair<Vector<std::uint32_t>, Vector<std::uint32_t>>>;

nb::object tune_model(const Data& data, const SvmOptions& options, std::vector<double> costs,
                      std::vector<double> epsilons, std::vector<double> gammas,
                      const SplitArrays& splits, nb::handle scorer, const Control& control) {
  Grid grid{.Cs = std::move(costs), .gammas = std::move(gammas), .epsilons = std::move(epsilons)};
  for (const auto& [train, test] : splits)
    grid.splits.push_back({vector_of(train), vector_of(test)});
  if (!scorer.is_none()) {
    grid.scorer = [scorer](const SvmOptions& point, const Split& split, const Predictions& made) {
      const nb::gil_scoped_acquire acquired;
      return nb::cast<double>(scorer(SvmOptions(point), to_array(split.train), to_array(split.test),
                                     to_array(made.labels), to_array(made.class_scores),
                                     to_array(made.probabilities)));
    };
  }
  Tuning tuning = without_gil([&] { return tune(data.view(), options, grid, control); });
  nb::list trials;
  for (const Trial& trial : tuning.trials) {
    trials.append(
        nb::make_tuple(trial.C, trial.epsilon, trial.gamma, trial.mean_score, trial.scores));
  }
  return nb::make_tuple(std::move(tuning.model), trials, tuning.best);
}

}  // namespace

void bind_svm(nb::module_& module) {
  bind_options(module);
  bind_parts(module);
  bind_model(module);
  nb::class_<Data>(module, "Data").def(nb::init<nb::handle, Data::Labels, Vector<double>>());
  module.def("train", train_model, "start"_a.none(), "data"_a, "options"_a, "control"_a);
  module.def("verify", verify_model);
  module.def("l1_min_c", [](const Data& data, const SvmOptions& options) {
    return l1_min_c(data.view(), options);
  });
  module.def("tune", tune_model, "data"_a, "options"_a, "costs"_a, "epsilons"_a, "gammas"_a,
             "splits"_a, "scorer"_a.none(), "control"_a);
}

}  // namespace karush::python
