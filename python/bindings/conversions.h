#pragma once

// Between NumPy's arrays and the library's types. The package has checked types and layouts.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <span>
#include <vector>

#include "karush/karush.h"

namespace karush::python {

namespace nb = nanobind;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Vector<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
std::vector<T> vector_of(const Vector<T>& array) {
  return {array.data(), array.data() + array.size()};
}

/// A view of a C-ordered array or of a SciPy CSR matrix, which keeps its arrays alive.
class Rows {
 public:
  explicit Rows(nb::handle matrix);

  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  MatrixView view_of(nb::handle matrix);
  template <class Narrow, class Wide, class Spans>
  Spans hold(nb::handle array);

  std::vector<Array> arrays_;
  MatrixView view_;
};

/// The arguments that every call on training data begins with.
struct Data {
  /// A label for each row, or a row of them.
  using Labels = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

  Data(nb::handle matrix, Labels y, Vector<double> sample_weight)
      : rows(matrix), labels(std::move(y)), weights(std::move(sample_weight)) {}

  [[nodiscard]] Dataset view() const {
    return {rows.view(),
            {labels.data(), labels.size()},
            span_of(weights),
            labels.ndim() == 2 ? labels.shape(1) : 1};
  }

  Rows rows;
  Labels labels;
  Vector<double> weights;
};

/// A one-dimensional array that owns the values of a vector or a string.
template <class Values, class Item = typename Values::value_type>
nb::object to_array(Values values) {
  auto owned = std::make_unique<Values>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* p) noexcept { delete static_cast<Values*>(p); });
  Values& held = *owned.release();
  return nb::ndarray<nb::numpy, Item, nb::ndim<1>>(held.data(), {held.size()}, owner).cast();
}

/// SciPy's `csr_matrix`.
nb::object to_csr(SparseMatrix matrix);

/// A keyword dictionary for the package's `Certificate`.
nb::dict to_dict(const Certificate& certificate);

template <class Function>
auto without_gil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

void bind_tables(nb::module_& module);
void bind_svm(nb::module_& module);
void bind_model_parts(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_qp(nb::module_& module);
void bind_optimisation(nb::module_& module);

}  // namespace karush::python
