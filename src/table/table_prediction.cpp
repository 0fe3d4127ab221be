#include "karush/table_prediction.h"

#include "base/require.h"
#include "table/labels.h"
#include "table/table_encoder.h"

namespace karush {

EncodedTable encode(const Model& model, const TableCells& table) {
  const TableLayout layout = layout_of(model);
  require(!layout.columns.empty(), "the model has no column names, so it takes rows of numbers");
  const std::vector<std::size_t> columns =
      find_columns(layout, Header(table.header, layout.folding, "the header"));
  CellReader reader(with_defaults(table.format, layout.format));
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    require(table.rows[i].size() == table.header.size(), "row {} has {} cells, and the header {}",
            i, table.rows[i].size(), table.header.size());
    for (const std::size_t j : columns) reader.observe(table.rows[i][j]);
  }
  TableEncoder encoder(layout);
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    with_context(text("row {}", i), [&] {
      for (const std::size_t j : columns) encoder.add(table.rows[i][j], reader);
    });
  }
  return {.rows = encoder.take_rows(), .warnings = encoder.warnings()};
}

TablePredictions predict(const Model& model, const TableCells& table, const Control& control) {
  auto [rows, warnings] = encode(model, table);
  TablePredictions predictions{.warnings = std::move(warnings)};
  if (table.rows.empty()) return predictions;
  for (const double value : model.predict(rows.view(), control)) {
    predictions.labels.push_back(label_text(model, value));
    predictions.values.push_back(in_units(model, value));
  }
  return predictions;
}

}  // namespace karush
