#include "table/text_column.h"

#include <cmath>

#include "base/text.h"

namespace karush {

TextColumn::TextColumn(const TextTable& table, std::size_t index, std::span<const Index> rows,
                       const TableDescription& description, CellReader& reader,
                       std::vector<std::string>& warnings)
    : table_(table),
      index_(index),
      rows_(rows),
      description_(description),
      reader_(reader),
      warnings_(warnings),
      cells_(table.cells(index, rows)) {}

std::string TextColumn::quoted_name() const {
  return name().empty() ? text("{}", index_ + 1) : in_quotes(name());
}

std::string TextColumn::location(std::size_t cell) const {
  return text("{}, line {}", table_.name(), table_.line(rows_[cell]));
}

void TextColumn::warn(std::string_view message) {
  warnings_.push_back(text("{}: {}", table_.name(), message));
}

ColumnValues TextColumn::read_values(bool as_times) {
  ColumnValues read{.values = std::vector<double>(cells_.size()), .is_time = as_times};
  std::size_t i = 0;
  try {
    for (; i < cells_.size(); ++i) {
      const std::optional<double> value =
          as_times ? reader_.time(cells_[i]) : reader_.number(cells_[i]);
      read.values[i] = value.value_or(kNaN);
      read.count += !std::isnan(read.values[i]);
      if (!value && read.words++ == 0) read.first_word = i;
    }
  } catch (const InputError& error) {
    refuse("{}, column {}: {}", location(i), quoted_name(), error.what());
  }
  return read;
}

ColumnValues TextColumn::read_numbers_or_times() {
  if (!are_mostly_times(cells_)) return read_values(false);
  // Any cell that does not start with its year may be the one to show the order of day and month.
  for (std::size_t i = 0; i < cells_.size() && reader_.format().date_order == DateOrder::unknown;
       ++i) {
    if (cells_[i].find('-') != 4) reader_.observe(cells_[i]);
  }
  return read_values(true);
}

void TextColumn::refuse_stray_words(const ColumnValues& read, bool allow_none,
                                    std::string_view remedy) const {
  if (read.words == 0 || (!allow_none && read.words > read.count)) return;
  refuse("{}: column {} has {}, and {} is not one; correct it, or {}", location(read.first_word),
         quoted_name(), counted(read.count, read.is_time ? "date" : "number"),
         in_quotes(cells_[read.first_word]), remedy);
}

Categories TextColumn::read_categories(const DistinctTexts& distinct) {
  const TableOptions& options = description_.options;
  Categories found = find_categories(distinct, description_.folding, options);
  if (!found.merged.empty()) {
    warn(text("in column {}, {} and {} count as one, since they look alike{}", quoted_name(),
              in_quotes(found.merged[0]), in_quotes(found.merged[1]),
              options.match_case ? "" : "; --match-case tells upper from lower case"));
  }
  return found;
}

void TextColumn::warn_of_quantities(const std::vector<std::string>& names) {
  if (!are_quantities(names)) return;
  warn(
      text("column {} is taken as {} categories, such as {}; if they are quantities, remove "
           "their unit, and use one decimal mark",
           quoted_name(), names.size(), in_quotes(names[names.size() / 2])));
}

}  // namespace karush
