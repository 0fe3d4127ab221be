#include "conversions.h"

#include <nanobind/stl/string_view.h>

#include "certify/conditions.h"

namespace karush::python {

Rows::Rows(nb::handle matrix) : view_(view_of(matrix)) {}

template <class Narrow, class Wide, class Spans>
Spans Rows::hold(nb::handle array) {
  const Array& held = arrays_.emplace_back(nb::cast<Array>(array));
  if (held.dtype() == nb::dtype<Narrow>()) {
    return std::span(static_cast<const Narrow*>(held.data()), held.size());
  }
  if (held.dtype() != nb::dtype<Wide>()) throw nb::type_error("an array has an unsupported dtype");
  return std::span(static_cast<const Wide*>(held.data()), held.size());
}

MatrixView Rows::view_of(nb::handle matrix) {
  const auto values = [&](nb::handle array) {
    return hold<float, double, MatrixView::Values>(array);
  };
  const auto indices = [&](nb::handle array) {
    return hold<std::int32_t, std::int64_t, MatrixView::Indices>(array);
  };
  const nb::object shape = matrix.attr("shape");
  const auto columns = nb::cast<std::size_t>(shape[1]);
  if (!nb::hasattr(matrix, "indptr")) {
    return MatrixView::dense(values(matrix), nb::cast<std::size_t>(shape[0]), columns);
  }
  return MatrixView::csr(values(matrix.attr("data")), indices(matrix.attr("indices")),
                         indices(matrix.attr("indptr")), columns);
}

nb::object to_csr(SparseMatrix matrix) {
  const nb::object shape = nb::make_tuple(matrix.rows(), matrix.columns);
  const nb::object arrays =
      nb::make_tuple(to_array(std::move(matrix.values)), to_array(std::move(matrix.indices)),
                     to_array(std::move(matrix.offsets)));
  return nb::module_::import_("scipy.sparse").attr("csr_matrix")(arrays, shape);
}

nb::dict to_dict(const Certificate& certificate) {
  nb::dict fields;
  fields["status"] = to_string(certificate.status);
  fields["checked"] = certificate.checked;
  fields["convex"] = certificate.convex;
  fields["kkt_violation"] = certificate.kkt_violation;
  fields["primal_objective"] = certificate.primal_objective;
  fields["dual_objective"] = certificate.dual_objective;
  fields["duality_gap"] = certificate.duality_gap;
  fields["iterations"] = certificate.iterations;
  for (const auto& [name, member] : kKktConditions) fields[name] = certificate.residuals.*member;
  return fields;
}

}  // namespace karush::python
