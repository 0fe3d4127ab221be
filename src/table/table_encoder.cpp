#include "table/table_encoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/require.h"
#include "base/text.h"

namespace karush {

std::string Cell::spelling() const {
  return std::isnan(number) ? std::string(word) : text("{}", number + 0.0);
}

Cell read_cell(std::string_view content) {
  constexpr std::array<std::string_view, 9> kMissing{"",  "na",  "n/a",  "nan", "null",
                                                     "?", "\\n", "#n/a", "<na>"};
  content = trimmed(content);
  if (const std::optional<double> number = parse_finite(content)) return {.number = *number};
  const bool missing = content.size() <= 4 && std::ranges::count(kMissing, lower_case(content)) > 0;
  return {.word = missing ? std::string_view{} : content};
}

Vocabulary::Vocabulary(const std::vector<std::string>& words, bool match_case)
    : match_case_(match_case) {
  for (Index place = 0; place < words.size(); ++place) places_.emplace(key(words[place]), place);
}

std::string Vocabulary::key(std::string word) const {
  return match_case_ ? std::move(word) : lower_case(word);
}

Index Vocabulary::find(const Cell& cell) const {
  auto found = places_.find(key(cell.spelling()));
  // pandas reads the category None as an empty cell.
  if (found == places_.end() && cell.is_empty()) found = places_.find(key("None"));
  return found == places_.end() ? kNoIndex : found->second;
}

std::vector<std::string> feature_names(const TableLayout& layout) {
  std::vector<std::string> names;
  for (const TableColumn& column : layout.columns) {
    if (column.categories.empty()) names.push_back(column.name);
    for (const std::string& category : column.categories) {
      names.push_back(text("{}={}", column.name, category));
    }
  }
  return names;
}

TableEncoder::TableEncoder(const TableLayout& layout) : layout_(layout) {
  for (const TableColumn& column : layout.columns) {
    slots_.push_back({.categories = Vocabulary(column.categories, layout.match_case),
                      .first_feature = rows_.columns});
    rows_.columns += column.features();
  }
}

void TableEncoder::add(const Cell& cell) {
  const TableColumn& column = layout_.columns[next_column_];
  Slot& slot = slots_[next_column_];
  if (column.categories.empty()) {
    if (!cell.word.empty() || std::isinf(cell.number)) {
      refuse("column {} holds numbers, and {} is not a finite one", in_quotes(column.name),
             in_quotes(cell.spelling()));
    }
    if (cell.is_empty() && std::isnan(column.fill)) {
      refuse("column {} has no value, and the model has none to stand in", in_quotes(column.name));
    }
    slot.doubts += cell.is_empty();
    const double number = cell.is_empty() ? column.fill : cell.number;
    put(slot.first_feature, (number - column.centre) / column.scale);
  } else if (const Index place = slot.categories.find(cell); place != kNoIndex) {
    put(slot.first_feature + place, 1);
  } else if (slot.doubts++ == 0) {
    slot.example = cell.spelling();
  }
  next_column_ = (next_column_ + 1) % slots_.size();
  if (next_column_ == 0) rows_.offsets.push_back(std::ssize(rows_.values));
}

void TableEncoder::put(std::size_t feature, double value) {
  if (value == 0) return;
  rows_.indices.push_back(static_cast<std::int32_t>(feature));
  rows_.values.push_back(value);
}

SparseMatrix TableEncoder::take_rows() {
  SparseMatrix next;
  next.columns = rows_.columns;
  return std::exchange(rows_, std::move(next));
}

std::vector<std::string> TableEncoder::warnings() const {
  std::vector<std::string> sentences;
  for (std::size_t j = 0; j < slots_.size(); ++j) {
    const TableColumn& column = layout_.columns[j];
    const Slot& slot = slots_[j];
    if (slot.doubts == 0) continue;
    const std::string cells = counted(slot.doubts, "cell");
    sentences.push_back(
        column.categories.empty()
            ? text("column {}: the training median, {:g}, stands in for {} with no value",
                   in_quotes(column.name), column.fill, cells)
            : text("column {}: {} with a category not seen in training, such as {}, counted as "
                   "none of the known ones",
                   in_quotes(column.name), cells, in_quotes(slot.example)));
  }
  return sentences;
}

}  // namespace karush
