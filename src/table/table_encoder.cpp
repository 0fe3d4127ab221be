#include "table/table_encoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "table/features.h"

namespace karush {
namespace {

/// Training's empty cells, or else a category such as None or NA, which pandas reads as empty.
Index find_empty_category(const TableColumn& column, int version) {
  const std::vector<std::string>& names = column.categories;
  auto found = std::ranges::find(names, "");
  if (found == names.end()) found = std::ranges::find(names, "none", lower_case);
  if (found == names.end() && version > 1) found = std::ranges::find_if(names, is_gap);
  return found == names.end() ? kNoIndex : static_cast<Index>(found - names.begin());
}

}  // namespace

TableLayout layout_of(const Model& model) {
  TableLayout layout = model.annotations().table;
  if (!layout.columns.empty()) return layout;
  for (const std::string& name : model.annotations().column_names) {
    layout.columns.push_back({.name = std::string(trimmed(name)), .fill = kNaN});
  }
  return layout;
}

std::vector<std::size_t> find_columns(const TableLayout& layout, const Header& header) {
  std::vector<std::size_t> indices;
  indices.reserve(layout.columns.size());
  for (const TableColumn& column : layout.columns) {
    indices.push_back(header.at(column.name, "which the model needs"));
  }
  return indices;
}

TableEncoder::TableEncoder(const TableLayout& layout)
    : layout_(layout), starts_(feature_starts(layout)) {
  for (const TableColumn& column : layout.columns) {
    states_.push_back({.categories = Vocabulary(column.categories, layout, layout.match_case),
                       .empty_category = find_empty_category(column, layout.version)});
  }
  rows_.columns = starts_.back();
}

void TableEncoder::add(std::string_view content, CellReader& reader) {
  content = trimmed(content);
  const TableColumn& column = layout_.columns[next_];
  const ColumnState& state = states_[next_];
  std::optional<double> number;
  Index category = kNoIndex;
  try {
    if (column.categories.empty()) {
      number = column.is_time ? reader.time(content) : reader.number(content);
    } else {
      category = state.categories.find(content, reader);
    }
  } catch (const InputError& error) {
    refuse("column {}: {}", in_quotes(column.name), error.what());
  }
  if (number) {
    add_number(*number);
  } else if (column.categories.empty()) {
    refuse_cell(content);
  } else {
    const bool empty =
        category == kNoIndex && (layout_.version > 1 ? is_gap(content) : is_missing(content));
    add_category(empty ? state.empty_category : category, content);
  }
}

void TableEncoder::add(double number) {
  const TableColumn& column = layout_.columns[next_];
  const ColumnState& state = states_[next_];
  if (column.categories.empty()) {
    if (std::isinf(number) || (column.is_time && !std::isnan(number)))
      refuse_cell(text("{}", number));
    add_number(number);
  } else if (std::isnan(number)) {
    add_category(state.empty_category, "");
  } else {
    const Index category = state.categories.find(number);
    add_category(category, category == kNoIndex ? text("{}", number) : "");
  }
}

void TableEncoder::refuse_cell(std::string_view content) const {
  const TableColumn& column = layout_.columns[next_];
  refuse("column {} holds {}, and {} is not {}", in_quotes(column.name),
         column.is_time ? "dates or times" : "numbers", in_quotes(content),
         column.is_time ? "one" : "a finite one");
}

void TableEncoder::add_number(double number) {
  const TableColumn& column = layout_.columns[next_];
  if (std::isnan(number)) {
    if (std::isnan(column.fill)) {
      refuse("column {} has no value, and the model has none to stand in", in_quotes(column.name));
    }
    ++states_[next_].replaced;
    number = column.fill;
  }
  append_features(rows_, column, starts_[next_], number);
  next_cell();
}

void TableEncoder::add_category(Index category, std::string_view content) {
  if (category != kNoIndex) {
    append_features(rows_, layout_.columns[next_], starts_[next_], category);
  } else if (states_[next_].replaced++ == 0) {
    states_[next_].example = content;
  }
  next_cell();
}

void TableEncoder::next_cell() {
  if (++next_ < states_.size()) return;
  next_ = 0;
  rows_.offsets.push_back(std::ssize(rows_.values));
}

SparseMatrix TableEncoder::take_rows() {
  SparseMatrix next;
  next.columns = rows_.columns;
  return std::exchange(rows_, std::move(next));
}

std::vector<std::string> TableEncoder::warnings() const {
  std::vector<std::string> sentences;
  for (std::size_t j = 0; j < states_.size(); ++j) {
    const TableColumn& column = layout_.columns[j];
    const ColumnState& state = states_[j];
    if (state.replaced == 0) continue;
    const std::string cells = counted(state.replaced, "cell");
    sentences.push_back(
        column.categories.empty()
            ? text("column {}: the training median{} stands in for {} with no value",
                   in_quotes(column.name), column.is_time ? "" : text(", {:g},", column.fill),
                   cells)
            : text("column {}: {} with a category not seen in training, such as {}, counted as "
                   "none of the known ones",
                   in_quotes(column.name), cells, in_quotes(state.example)));
  }
  return sentences;
}

}  // namespace karush
