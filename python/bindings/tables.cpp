#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "io/cell_reader.h"
#include "io/text.h"

namespace karush::python {
namespace {

/// A column's numbers, with NaN for an empty cell, or else its texts.
using Column = std::pair<Vector<double>, std::vector<std::string>>;

/// The rows' CSR arrays, and the warnings.
nb::object encode(const TableLayout& layout, const std::vector<Column>& columns) {
  TableEncoder encoder(layout);
  CellReader reader(0, layout.format.decimal, ',');
  for (const auto& [numbers, texts] : columns) {
    for (const std::string& content : texts) reader.observe(content);
  }
  const std::size_t rows = columns.at(0).first.size() + columns[0].second.size();
  for (std::size_t i = 0; i < rows; ++i) {
    for (const auto& [numbers, texts] : columns) {
      encoder.add(texts.empty() ? Cell{.number = numbers(i)} : reader.read(trimmed(texts.at(i))));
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
