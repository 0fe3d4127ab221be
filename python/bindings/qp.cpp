#include <nanobind/stl/optional.h>

#include "conversions.h"

namespace karush::python {
namespace {

using namespace nb::literals;
using OptionalVector = std::optional<Vector<double>>;

/// A matrix argument that may be None.
struct OptionalRows {
  explicit OptionalRows(nb::handle matrix) {
    if (!matrix.is_none()) view = rows.emplace(matrix).view();
  }

  std::optional<Rows> rows;
  std::optional<MatrixView> view;
};

std::optional<std::span<const double>> optional_span(const OptionalVector& values) {
  return values ? std::optional(span_of(*values)) : std::nullopt;
}

nb::dict solution_fields(QpSolution solution) {
  nb::dict fields;
  fields["x"] = solution.x.empty() ? nb::none() : to_array(std::move(solution.x));
  fields["z"] = to_array(std::move(solution.z));
  fields["y"] = to_array(std::move(solution.y));
  fields["z_box"] = to_array(std::move(solution.z_box));
  fields["ray"] = solution.ray.empty() ? nb::none() : to_array(std::move(solution.ray));
  fields["active"] = to_array(std::move(solution.active));
  fields["objective"] = solution.objective;
  fields["certificate"] = to_dict(solution.certificate);
  return fields;
}

/// Calls `action(problem, options, control)` on the arrays.
template <auto action>
auto with_problem(nb::handle P, const Vector<double>& q, nb::handle G, const Vector<double>& h,
                  nb::handle A, const Vector<double>& b, const Vector<double>& lb,
                  const Vector<double>& ub, double tol, double rtol, std::int64_t max_iter,
                  int threads, std::optional<double> time_limit) {
  const OptionalRows curvature(P);
  const OptionalRows inequalities(G);
  const OptionalRows equalities(A);
  const Qp qp{.P = curvature.view,
              .q = span_of(q),
              .G = inequalities.view,
              .h = span_of(h),
              .A = equalities.view,
              .b = span_of(b),
              .lb = span_of(lb),
              .ub = span_of(ub)};
  return action(qp, {.tol = tol, .rtol = rtol, .max_iter = max_iter},
                make_control({.threads = threads}, time_limit));
}

nb::dict solve_qp_once(const Qp& qp, const QpOptions& options, const Control& control) {
  return solution_fields(without_gil([&] { return solve_qp(qp, options, control); }));
}

QpSolver set_up_qp(const Qp& qp, const QpOptions& options, const Control& control) {
  return without_gil([&] { return QpSolver(qp, options, control); });
}

nb::dict solve_qp_again(QpSolver& solver, nb::handle P, const OptionalVector& q, nb::handle G,
                        const OptionalVector& h, nb::handle A, const OptionalVector& b,
                        const OptionalVector& lb, const OptionalVector& ub, int threads,
                        std::optional<double> time_limit) {
  const OptionalRows curvature(P);
  const OptionalRows inequalities(G);
  const OptionalRows equalities(A);
  const QpUpdate update{.P = curvature.view,
                        .q = optional_span(q),
                        .G = inequalities.view,
                        .h = optional_span(h),
                        .A = equalities.view,
                        .b = optional_span(b),
                        .lb = optional_span(lb),
                        .ub = optional_span(ub)};
  const Control control = make_control({.threads = threads}, time_limit);
  return solution_fields(without_gil([&] { return solver.solve(update, control); }));
}

}  // namespace

void bind_qp(nb::module_& module) {
  const auto define = [&](const char* name, auto function) {
    module.def(name, function, "P"_a.none(), "q"_a, "G"_a.none(), "h"_a, "A"_a.none(), "b"_a,
               "lb"_a, "ub"_a, "tol"_a, "rtol"_a, "max_iter"_a, "threads"_a, "time_limit"_a.none());
  };
  define("solve_qp", with_problem<solve_qp_once>);
  nb::class_<QpSolver>(module, "QpSolver")
      .def("solve", solve_qp_again, "P"_a.none(), "q"_a.none(), "G"_a.none(), "h"_a.none(),
           "A"_a.none(), "b"_a.none(), "lb"_a.none(), "ub"_a.none(), "threads"_a,
           "time_limit"_a.none());
  define("set_up_qp", with_problem<set_up_qp>);
}

}  // namespace karush::python
