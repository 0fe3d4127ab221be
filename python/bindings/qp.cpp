#include "conversions.h"

namespace karush::python {
namespace {

/// Views of the package's tuple (P, q, G, h, A, b, lb, ub), in which any part may be None.
class QpParts {
 public:
  explicit QpParts(const nb::tuple& parts)
      : given_{.P = matrix(parts[0]),
               .q = vector(parts[1]),
               .G = matrix(parts[2]),
               .h = vector(parts[3]),
               .A = matrix(parts[4]),
               .b = vector(parts[5]),
               .lb = vector(parts[6]),
               .ub = vector(parts[7])} {}

  [[nodiscard]] const QpUpdate& update() const { return given_; }

  [[nodiscard]] Qp problem() const {
    const std::span<const double> none;
    return {.P = given_.P,
            .q = given_.q.value_or(none),
            .G = given_.G,
            .h = given_.h.value_or(none),
            .A = given_.A,
            .b = given_.b.value_or(none),
            .lb = given_.lb.value_or(none),
            .ub = given_.ub.value_or(none)};
  }

 private:
  std::optional<MatrixView> matrix(nb::handle part) {
    if (part.is_none()) return std::nullopt;
    return matrices_.emplace_back(part).view();
  }

  std::optional<std::span<const double>> vector(nb::handle part) {
    if (part.is_none()) return std::nullopt;
    return span_of(vectors_.emplace_back(nb::cast<Vector<double>>(part)));
  }

  std::vector<Rows> matrices_;
  std::vector<Vector<double>> vectors_;
  QpUpdate given_;
};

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

nb::dict solve_once(const nb::tuple& arrays, const QpOptions& options, const Control& control) {
  const QpParts parts(arrays);
  return solution_fields(without_gil([&] { return solve_qp(parts.problem(), options, control); }));
}

void set_up(QpSolver* solver, const nb::tuple& arrays, const QpOptions& options,
            const Control& control) {
  const QpParts parts(arrays);
  without_gil([&] { new (solver) QpSolver(parts.problem(), options, control); });
}

nb::dict solve_again(QpSolver& solver, const nb::tuple& arrays, const Control& control) {
  const QpParts parts(arrays);
  return solution_fields(without_gil([&] { return solver.solve(parts.update(), control); }));
}

}  // namespace

void bind_qp(nb::module_& module) {
  nb::class_<QpOptions>(module, "QpOptions").def(nb::init<double, double, std::int64_t>());
  nb::class_<QpSolver>(module, "QpSolver").def("__init__", set_up).def("solve", solve_again);
  module.def("solve_qp", solve_once);
}

}  // namespace karush::python
