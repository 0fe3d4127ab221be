#include <nanobind/stl/string_view.h>

#include "base/thread_pool.h"
#include "conversions.h"

namespace karush::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const NotSeparableError& error) {
    const nb::object type = nb::module_::import_("karush._errors").attr("NotSeparableError");
    PyErr_SetObject(type.ptr(), type(error.what(), to_array(error.weights())).ptr());
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const FileError& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  }
}

}  // namespace
}  // namespace karush::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(karush::python::translate);
  module.attr("version") = karush::version();
  module.def("available_cores", karush::available_cores);
  karush::python::bind_tables(module);
  karush::python::bind_svm(module);
  karush::python::bind_model_parts(module);
  karush::python::bind_cluster(module);
  karush::python::bind_qp(module);
  karush::python::bind_optimisation(module);
}
