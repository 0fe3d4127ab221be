#include "table/table_encoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "karush/table_prediction.h"
#include "table/vocabulary.h"
#include "table/words.h"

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

double TableColumn::encode(double x) const {
  x = std::clamp(x, limits.least, limits.most);
  return ((knee > 0 ? std::asinh(x / knee) : x) - centre) / scale;
}

double TableColumn::decode(double feature) const {
  const double x = centre + scale * feature;
  return std::clamp(knee > 0 ? knee * std::sinh(x) : x, limits.least, limits.most);
}

Header::Header(std::vector<std::string> names, const CharacterMap& folding, std::string source,
               const char* if_single)
    : names_(std::move(names)),
      folding_(&folding),
      source_(std::move(source)),
      if_single_(if_single) {
  for (std::size_t j = 0; j < names_.size(); ++j) {
    names_[j] = std::string(trimmed(names_[j]));
    if (names_[j].empty()) continue;
    by_name_.emplace(names_[j], j);
    by_folded_name_.emplace(fold(names_[j], folding), j);
  }
}

std::optional<std::size_t> Header::find(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const auto found = by_folded_name_.find(fold(name, *folding_));
  return found == by_folded_name_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Header::at(const std::string& name, std::string_view reason) const {
  if (const std::optional<std::size_t> index = find(name)) return *index;
  refuse("there is no column {}, {}; {}", in_quotes(name), reason, description());
}

std::string Header::description() const {
  const bool has_number = std::ranges::any_of(
      names_, [](const std::string& cell) { return parse_finite(cell).has_value(); });
  const char* advice = names_.size() == 1 ? if_single_
                       : has_number       ? ". Is the header missing?"
                                          : "";
  return text("{} has {}{}", source_, printable(join_some(names_)), advice);
}

std::vector<std::size_t> feature_starts(const TableLayout& layout) {
  std::vector<std::size_t> starts{0};
  for (const TableColumn& column : layout.columns)
    starts.push_back(starts.back() + column.features());
  return starts;
}

std::vector<std::string> feature_names(const TableLayout& layout) {
  std::vector<std::string> names;
  for (const TableColumn& column : layout.columns) {
    if (column.is_numeric()) names.push_back(column.name);
    for (const std::string& term : column.terms.names)
      names.push_back(text("{}: {}", column.name, term));
    for (std::size_t k = 0; k < column.features() && !column.categories.empty(); ++k) {
      names.push_back(column.contrasts.empty() ? text("{}={}", column.name, column.categories[k])
                                               : text("{}: contrast {}", column.name, k + 1));
    }
  }
  return names;
}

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
  std::vector<std::string> missing;
  for (const TableColumn& column : layout.columns) {
    const std::optional<std::size_t> index = header.find(column.name);
    index ? indices.push_back(*index) : missing.push_back(in_quotes(column.name));
  }
  if (!missing.empty()) {
    refuse("there is no column {}, which the model needs; {}", join_some(missing, " or "),
           header.description());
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
  if (column.is_text) return add_text(content);
  ColumnState& state = states_[next_];
  std::optional<double> number;
  Index category = kNoIndex;
  try {
    if (column.categories.empty()) {
      number = column.is_time ? reader.time(content) : reader.number(content);
      if (column.is_time && number && layout_.version > 2) require_century(content, *number);
    } else {
      category = state.categories.find(content, reader);
    }
  } catch (const InputError& error) {
    refuse("column {}: {}", in_quotes(column.name), error.what());
  }
  if (number) {
    // A spreadsheet may leave out a currency, and that changes nothing.
    const std::string_view unit = unit_of(content);
    const bool matters =
        column.unit == "%" || unit == "%" || (!unit.empty() && !column.unit.empty());
    if (layout_.version > 2 && matters && unit != column.unit && std::abs(*number) > 0)
      state.other_unit = unit;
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
  if (column.is_text) {
    add_text(std::isnan(number) ? "" : text("{}", number));
  } else if (column.categories.empty()) {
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

void TableEncoder::add_text(std::string_view content) {
  const TextTerms& terms = layout_.columns[next_].terms;
  std::vector<Index> found;
  for (const std::string& term : terms_in(content, layout_))
    found.push_back(find_term(terms, term));
  append_terms(rows_, terms, starts_[next_], std::move(found));
  next_cell();
}

void TableEncoder::add_number(double number) {
  const TableColumn& column = layout_.columns[next_];
  if (std::isnan(number)) {
    if (std::isnan(column.fill)) {
      refuse("column {} has no value, and the model has none to stand in", in_quotes(column.name));
    }
    ++states_[next_].replaced;
    number = column.fill;
  } else {
    ++states_[next_].numbers;
    states_[next_].outside += number < column.seen.least || number > column.seen.most;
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

std::vector<std::string> TableEncoder::warnings_of_drift() const {
  const auto sign = [](std::string_view unit) {
    return unit.empty() ? "no sign" : text("the sign {}", unit);
  };
  std::vector<std::string> sentences;
  for (std::size_t j = 0; j < states_.size(); ++j) {
    const TableColumn& column = layout_.columns[j];
    const ColumnState& state = states_[j];
    if (state.other_unit) {
      sentences.push_back(text("column {}: it has numbers with {}, and training's had {}",
                               in_quotes(column.name), sign(*state.other_unit), sign(column.unit)));
    }
    if (2 * state.outside > state.numbers) {
      sentences.push_back(
          text("column {}: {} of its {} values lie outside the range seen in training",
               in_quotes(column.name), state.outside, state.numbers));
    }
  }
  return sentences;
}

std::vector<std::string> TableEncoder::warnings() const {
  std::vector<std::string> sentences = warnings_of_drift();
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
