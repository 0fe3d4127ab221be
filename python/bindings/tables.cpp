#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "conversions.h"
#include "table/cell_reader.h"

namespace karush::python {
namespace {

/// A column's numbers, with NaN where a cell has none, and its texts if it has any.
using Column = std::pair<Vector<double>, std::vector<std::string>>;

/// The rows' CSR arrays, and the warnings.
nb::object encode(const TableLayout& layout, const std::vector<Column>& columns) {
  TableEncoder encoder(layout);
  CellReader reader(layout.format.decimal, ',');
  for (const auto& [numbers, texts] : columns) {
    for (const std::string& content : texts) reader.observe(content);
  }
  for (std::size_t i = 0; i < columns.at(0).first.size(); ++i) {
    for (const auto& [numbers, texts] : columns) {
      const bool is_number = texts.empty() || !std::isnan(numbers(i));
      encoder.add(is_number ? Cell{.number = numbers(i)} : reader.read(trimmed(texts.at(i))));
    }
  }
  return nb::make_tuple(to_arrays(encoder.take_rows()), encoder.warnings());
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<TableColumn>(module, "TableColumn")
      .def_ro("name", &TableColumn::name)
      .def_ro("centre", &TableColumn::centre)
      .def_ro("scale", &TableColumn::scale);
  nb::class_<TableLayout>(module, "TableLayout")
      .def_ro("columns", &TableLayout::columns)
      .def_ro("target", &TableLayout::target)
      .def("encode", encode);
}

}  // namespace karush::python
