#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "conversions.h"
#include "table/table_encoder.h"

namespace karush::python {
namespace {

/// A column's numbers, with NaN where a cell has none, and its texts if it has any.
using FrameColumn = std::pair<Vector<double>, std::vector<std::string>>;

std::vector<std::size_t> find_in_frame(const TableLayout& layout, std::vector<std::string> names) {
  return find_columns(layout, Header(std::move(names), layout.folding, "X"));
}

/// The rows, and the warnings.
nb::object encode_frame(const TableLayout& layout, const std::vector<FrameColumn>& columns) {
  TableEncoder encoder(layout);
  CellReader reader(with_defaults({}, layout.format));
  for (const auto& [numbers, texts] : columns) {
    for (const std::string& content : texts) reader.observe(content);
  }
  for (std::size_t i = 0; i < columns.at(0).first.size(); ++i) {
    for (const auto& [numbers, texts] : columns) {
      if (texts.empty() || !std::isnan(numbers(i))) {
        encoder.add(numbers(i));
      } else {
        encoder.add(texts.at(i), reader);
      }
    }
  }
  return nb::make_tuple(to_csr(encoder.take_rows()), encoder.warnings());
}

template <auto kMethod>
auto map_numbers(const TableColumn& column, const Vector<double>& given) {
  std::vector<double> numbers = vector_of(given);
  for (double& number : numbers) number = (column.*kMethod)(number);
  return to_array(std::move(numbers));
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<TableColumn>(module, "TableColumn")
      .def_ro("name", &TableColumn::name)
      .def_ro("scale", &TableColumn::scale)
      .def("encode", map_numbers<&TableColumn::encode>)
      .def("decode", map_numbers<&TableColumn::decode>);
  nb::class_<TableLayout>(module, "TableLayout")
      .def_ro("columns", &TableLayout::columns)
      .def_ro("target", &TableLayout::target)
      .def_ro("version", &TableLayout::version)
      .def("find_columns", find_in_frame)
      .def("encode", encode_frame);
}

}  // namespace karush::python
