#include <nanobind/stl/optional.h>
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

/// Lets Ctrl-C end a call, and hands each `Progress` to `report` unless that is None.
void make_control(Control* control, int threads, std::string_view device,
                  std::optional<double> time_limit, nb::handle report) {
  new (control) Control{.threads = threads, .device = parse_device(device)};
  if (time_limit) control->time_limit = *time_limit;
  control->progress = [report](const Progress& progress) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!report.is_none()) report(progress.seconds, progress.kkt_violation, progress.share_done);
    return Action::proceed;
  };
}

}  // namespace
}  // namespace karush::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  using namespace nanobind::literals;
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(karush::python::translate);
  module.attr("version") = karush::version();
  module.def("available_cores", karush::available_cores);
  nanobind::class_<karush::Control>(module, "Control")
      .def("__init__", karush::python::make_control, "threads"_a, "device"_a, "time_limit"_a.none(),
           "report"_a.none(), nanobind::keep_alive<1, 5>());
  karush::python::bind_tables(module);
  karush::python::bind_svm(module);
  karush::python::bind_model_parts(module);
  karush::python::bind_cluster(module);
  karush::python::bind_qp(module);
  karush::python::bind_optimisation(module);
}
