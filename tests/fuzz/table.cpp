// Reads a table as `train` does, and again as `predict` does. Both must give the same features.

#include <algorithm>
#include <cmath>
#include <sstream>

#include "fuzz.h"
#include "table/table_encoder.h"
#include "table/table_file.h"
#include "table/type_inference.h"
#include "table/vocabulary.h"

namespace {

using namespace karush;
using namespace karush::cli;

TypedTable read_to_train(TableFile& file, TableOptions options, const TableLayout& unicode) {
  const Header& header = file.header();
  if (header.find("w")) options.weight = "w";
  if (header.find("g")) options.group = "g";
  if (header.find("c")) options.categorical = {"c"};
  if (header.find("t")) options.text = {"t"};
  std::vector<std::string> warnings;
  return infer_types(file, options, TargetKind::either, unicode, 1, warnings);
}

/// The rows that have a target.
LabelledRows read_to_predict(TableFile& file, const Annotations& annotations) {
  const TableLayout& layout = annotations.table;
  const std::vector<std::size_t> columns = find_columns(layout, file.header());
  const std::size_t target = file.header().at(layout.target.name, "for the target");
  const LabelCoder coder(annotations);
  TableEncoder encoder(layout);
  LabelledRows encoded;
  while (file.next()) {
    const double label = coder.code(file.cells()[target], file.reader());
    if (std::isnan(label)) continue;
    encoded.labels.push_back(label);
    for (const std::size_t j : columns) encoder.add(file.cells()[j], file.reader());
  }
  encoded.rows = encoder.take_rows();
  return encoded;
}

}  // namespace

void parse(const std::string& bytes) {
  using enum CharacterKind;
  static const TableLayout unicode{
      .folding = {{"Ü", "u\u0308"}, {"ü", "u\u0308"}, {"\u00A0", " "}},
      .alphabet = {
          {'0', letter}, {0xA0, separator}, {0xC0, letter}, {0x300, mark}, {0x370, single}}};
  const bool no_header = bytes.size() % 8 == 3;
  const TableOptions options{.format = {.no_header = no_header}, .target = no_header ? "V1" : "y"};
  std::istringstream stream(bytes);
  TableFile file(stream, "input", options.format, {}, {options.target}, unicode.folding);
  const TypedTable table = read_to_train(file, options, unicode);
  if (table.columns.empty()) return;
  const std::vector<Index> all = all_indices(table.rows());
  const Annotations annotations{.class_names = table.class_names,
                                .table = learn_layout(table, all, {})};
  const LabelledRows trained = encode_rows(table, annotations.table);

  const TableLayout& layout = annotations.table;
  std::vector<std::string> names(layout.columns.size());
  std::ranges::transform(layout.columns, names.begin(), &TableColumn::name);
  std::istringstream copy(bytes);
  TableFile second(copy, "input", {}, layout.format, names, layout.folding);
  // Training looks for the target's name, and prediction for the features'.
  if (second.header_line() != file.header_line()) return;
  const LabelledRows again = read_back([&] { return read_to_predict(second, annotations); });
  expect(again.labels == trained.labels);
  expect(again.rows.offsets == trained.rows.offsets && again.rows.indices == trained.rows.indices &&
         again.rows.values == trained.rows.values);
}
