#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "conversions.h"

namespace karush::python {
namespace {

using namespace nb::literals;

std::vector<double> item(const nb::object& tuple, std::size_t index) {
  return vector_of(nb::cast<Vector<double>>(tuple[index]));
}

Values to_values(const nb::object& tuple) {
  return {.f = nb::cast<double>(tuple[0]), .g = item(tuple, 1), .h = item(tuple, 2)};
}

Gradients to_gradients(const nb::object& tuple) {
  return {.f = item(tuple, 0), .g = item(tuple, 1), .h = item(tuple, 2)};
}

nb::dict report_fields(KktReport report) {
  nb::dict fields;
  fields["alpha"] = to_array(std::move(report.multipliers.alpha));
  fields["beta"] = to_array(std::move(report.multipliers.beta));
  fields["active"] = to_array(std::move(report.active));
  fields["certificate"] = to_dict(report.certificate);
  return fields;
}

nb::dict check_kkt_arrays(const nb::object& values, const nb::object& gradients,
                          const nb::object& multipliers, double tol) {
  std::optional<Multipliers> given;
  if (!multipliers.is_none()) given = {.alpha = item(multipliers, 0), .beta = item(multipliers, 1)};
  return report_fields(check_kkt(to_values(values), to_gradients(gradients), given, tol));
}

/// Keeps the GIL, since nearly all the time goes to the callbacks.
nb::dict minimize_callbacks(const nb::object& values, const nb::object& gradients,
                            const nb::object& observe, const Vector<double>& start,
                            const Vector<double>& lb, const Vector<double>& ub, double tol,
                            std::int64_t max_iter, const Control& control) {
  const auto copy = [](std::span<const double> x) {
    return to_array(std::vector(x.begin(), x.end()));
  };
  const SmoothProblem problem{
      .values = [&](std::span<const double> x) { return to_values(values(copy(x))); },
      .gradients = [&](std::span<const double> x) { return to_gradients(gradients(copy(x))); },
      .lb = vector_of(lb),
      .ub = vector_of(ub),
      .observe =
          [&](std::span<const double> x) {
            if (!observe.is_none()) observe(copy(x));
          }};
  Minimum minimum = minimize(problem, span_of(start), {.tol = tol, .max_iter = max_iter}, control);
  nb::dict fields = report_fields(std::move(minimum.report));
  fields["x"] = to_array(std::move(minimum.x));
  fields["z_box"] = to_array(std::move(minimum.z_box));
  return fields;
}

std::vector<std::string> names_of_origins(const MpsProblem& problem,
                                          const std::vector<MpsProblem::Origin>& origins) {
  std::vector<std::string> names;
  names.reserve(origins.size());
  for (const MpsProblem::Origin& origin : origins) names.push_back(problem.row_names[origin.row]);
  return names;
}

nb::dict read_mps_bytes(const nb::bytes& content, const std::string& name) {
  std::istringstream stream(std::string(content.c_str(), content.size()));
  MpsProblem problem = without_gil([&] { return read_mps(stream, name); });
  std::vector<double> signs;
  signs.reserve(problem.g_origins.size());
  for (const MpsProblem::Origin& origin : problem.g_origins) signs.push_back(origin.sign);
  nb::dict fields;
  fields["P"] = to_csr(std::move(problem.P));
  fields["q"] = to_array(std::move(problem.q));
  fields["G"] = to_csr(std::move(problem.G));
  fields["h"] = to_array(std::move(problem.h));
  fields["A"] = to_csr(std::move(problem.A));
  fields["b"] = to_array(std::move(problem.b));
  fields["lb"] = to_array(std::move(problem.lb));
  fields["ub"] = to_array(std::move(problem.ub));
  fields["sense"] = problem.sense;
  fields["constant"] = problem.constant;
  fields["name"] = problem.name;
  fields["variable_names"] = problem.variable_names;
  fields["equality_names"] = names_of_origins(problem, problem.a_origins);
  fields["inequality_names"] = names_of_origins(problem, problem.g_origins);
  fields["inequality_signs"] = to_array(std::move(signs));
  fields["warnings"] = problem.warnings;
  return fields;
}

}  // namespace

void bind_optimisation(nb::module_& module) {
  module.def("check_kkt", check_kkt_arrays, "values"_a, "gradients"_a, "multipliers"_a.none(),
             "tol"_a);
  module.def("minimize", minimize_callbacks, "values"_a, "gradients"_a, "observe"_a.none(),
             "start"_a, "lb"_a, "ub"_a, "tol"_a, "max_iter"_a, "control"_a);
  module.def("read_mps", read_mps_bytes);
}

}  // namespace karush::python
