#include <nanobind/stl/optional.h>

#include "conversions.h"

namespace karush::python {
namespace {

using namespace nb::literals;

std::vector<double> item(const nb::object& tuple, std::size_t place) {
  return vector_of(nb::cast<Vector<double>>(tuple[place]));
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
                            const Vector<double>& start, const Vector<double>& lb,
                            const Vector<double>& ub, double tol, std::int64_t max_iter,
                            std::optional<double> time_limit) {
  const auto copy = [](std::span<const double> x) {
    return to_array(std::vector(x.begin(), x.end()));
  };
  const SmoothProblem problem{
      .values = [&](std::span<const double> x) { return to_values(values(copy(x))); },
      .gradients = [&](std::span<const double> x) { return to_gradients(gradients(copy(x))); },
      .lb = vector_of(lb),
      .ub = vector_of(ub)};
  Minimum minimum = minimize(problem, span_of(start), {.tol = tol, .max_iter = max_iter},
                             make_control({.threads = 1}, time_limit));
  nb::dict fields = report_fields(std::move(minimum.report));
  fields["x"] = to_array(std::move(minimum.x));
  fields["z_box"] = to_array(std::move(minimum.z_box));
  return fields;
}

}  // namespace

void bind_optimisation(nb::module_& module) {
  module.def("check_kkt", check_kkt_arrays, "values"_a, "gradients"_a, "multipliers"_a.none(),
             "tol"_a);
  module.def("minimize", minimize_callbacks, "values"_a, "gradients"_a, "start"_a, "lb"_a, "ub"_a,
             "tol"_a, "max_iter"_a, "time_limit"_a.none());
}

}  // namespace karush::python
