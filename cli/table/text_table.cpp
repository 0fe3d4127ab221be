#include "table/text_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

/// Whether more than half of a sample of the filled cells are dates or times.
bool are_mostly_times(std::span<const std::string_view> cells) {
  const std::vector<std::string_view> sample = sample_filled_cells(cells);
  const auto is_time = [](std::string_view cell) {
    return !parse_finite(cell) && parse_time(cell);
  };
  return 2 * std::ranges::count_if(sample, is_time) > std::ssize(sample);
}

}  // namespace

DistinctTexts::DistinctTexts(std::span<const std::string_view> cells) {
  std::unordered_map<std::string_view, Index> index_of;
  indices.reserve(cells.size());
  for (const std::string_view cell : cells) {
    const auto [entry, is_new] = index_of.try_emplace(cell, texts.size());
    if (is_new) {
      texts.push_back(cell);
      counts.push_back(0);
    }
    ++counts[entry->second];
    indices.push_back(entry->second);
  }
}

std::vector<std::string_view> sample_filled_cells(std::span<const std::string_view> cells) {
  constexpr std::size_t kSampleCells = 1000;
  std::vector<std::string_view> sample;
  for (std::size_t i = 0; i < cells.size(); i += cells.size() / kSampleCells + 1) {
    while (i + 1 < cells.size() && is_gap(cells[i])) ++i;
    if (!is_gap(cells[i])) sample.push_back(cells[i]);
  }
  return sample;
}

bool is_among(std::string_view content, const std::vector<std::string>& words) {
  return !words.empty() && std::ranges::count(words, lower_case(content), lower_case) > 0;
}

void TextTable::add_row(std::span<const std::string_view> cells, std::size_t line) {
  require(lines.size() < kMaxRows, "{} has more than {} rows", file.name(), kMaxRows);
  kept.push_back(static_cast<Index>(lines.size()));
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::string_view cell = trimmed(cells[j]);
    columns[j].text += cell;
    columns[j].sizes.push_back(static_cast<std::uint32_t>(cell.size()));
  }
  lines.push_back(line);
}

std::vector<std::string_view> TextTable::cells(std::size_t column,
                                               std::span<const Index> rows) const {
  const auto& [content, sizes] = columns[column];
  std::vector<std::string_view> found(rows.size());
  const char* start = content.data();
  for (std::size_t row = 0, i = 0; i < rows.size(); start += sizes[row++]) {
    if (row == rows[i]) found[i++] = {start, sizes[row]};
  }
  return found;
}

TextColumn::TextColumn(const TextTable& table, std::size_t index, CellReader& reader,
                       std::vector<std::string>& warnings)
    : table_(table),
      index_(index),
      reader_(reader),
      warnings_(warnings),
      cells_(table.cells(index, table.kept)) {}

std::string TextColumn::quoted_name() const {
  return name().empty() ? text("{}", index_ + 1) : in_quotes(name());
}

std::string TextColumn::location(std::size_t cell) const {
  return text("{}, line {}", table_.file.name(), table_.lines[table_.kept[cell]]);
}

void TextColumn::warn(std::string_view message) {
  warnings_.push_back(text("{}: {}", table_.file.name(), message));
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

bool TextColumn::counts_rows(const ColumnValues& read) const {
  constexpr std::size_t kFewestConsecutive = 20;
  // Other numbers soon have a fraction or a value twice in succession, and so need no copy.
  const auto are_no_counts = [](double a, double b) { return a == b || a > std::floor(a); };
  if (std::ranges::adjacent_find(read.values, are_no_counts) != read.values.end()) return false;
  std::vector<double> sorted;
  for (const std::string_view cell : table_.cells(index_, all_indices(table_.lines.size()))) {
    if (const std::optional<double> number = parse_finite(cell)) sorted.push_back(*number);
  }
  std::ranges::sort(sorted);
  return sorted.size() >= std::max(kFewestConsecutive, read.count) &&
         (sorted.front() < 1500 || sorted.back() > 2200) &&
         std::ranges::adjacent_find(sorted, [](double a, double b) { return b != a + 1; }) ==
             sorted.end();
}

std::string TextColumn::read_unit(bool is_strict) const {
  std::string_view unit;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string_view own = unit_of(cells_[i]);
    if (unit.empty()) unit = own;
    if (!is_strict || own.empty() || own == unit) continue;
    refuse(
        "{}: column {} has numbers in {}, and {} is in {}; convert them to one unit, or give the "
        "column to --numeric or --drop",
        location(i), quoted_name(), unit, in_quotes(cells_[i]), own);
  }
  return std::string(unit);
}

void TextColumn::refuse_unclear_times(const ColumnValues& read) const {
  const bool has_seconds = std::ranges::any_of(
      cells_, [](std::string_view cell) { return std::ranges::count(cell, ':') == 2; });
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string_view cell = cells_[i];
    try {
      require_century(cell, read.values[i]);
      // Beside 1:02:03, the 59:30 of a race is in minutes.
      if (has_seconds && cell.size() == 5 && cell[2] == ':' && read.values[i] > 1) {
        refuse("{} could be in hours or in minutes; write it with hours, minutes and seconds",
               in_quotes(cell));
      }
    } catch (const InputError& error) {
      refuse("{}, column {}: {}", location(i), quoted_name(), error.what());
    }
  }
}

/// The words are no slips if they are most of the cells, the open ends of a few levels as 3+ is, or
/// a good share of codes that have letters too.
bool TextColumn::are_slips(const ColumnValues& read) const {
  constexpr std::size_t kMostLevels = 20;
  constexpr std::size_t kFewestCodes = 5;
  if (read.words > read.count) return false;
  if (read.is_time) return true;
  bool are_open_ended = true;
  std::size_t with_digits = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const std::string_view cell = cells_[i];
    if (!std::isnan(read.values[i]) || is_gap(cell)) continue;
    const std::size_t digit = cell.find_first_of("0123456789");
    are_open_ended = are_open_ended && digit != std::string_view::npos &&
                     cell.find_first_of("+<>") != std::string_view::npos;
    with_digits += digit != std::string_view::npos && digit > 0;
  }
  if (are_open_ended && DistinctTexts(cells_).texts.size() <= kMostLevels) return false;
  return with_digits < std::max(kFewestCodes, cells_.size() / 10);
}

void TextColumn::refuse_stray_words(const ColumnValues& read, bool allow_none,
                                    std::string_view remedy) const {
  if (read.words == 0 || (!allow_none && !are_slips(read))) return;
  refuse("{}: column {} has {}, and {} is not one; correct it, or {}", location(read.first_word),
         quoted_name(), counted(read.count, read.is_time ? "date" : "number"),
         in_quotes(cells_[read.first_word]), remedy);
}

/// Merges the texts that have one `category_key`, and those that are missing unless they are among
/// `TableOptions::not_missing`.
Categories TextColumn::read_categories(const DistinctTexts& distinct) {
  const TableOptions& options = table_.options;
  const std::vector<std::string_view>& texts = distinct.texts;
  std::map<std::string, std::vector<Index>> by_key;
  for (Index t = 0; t < texts.size(); ++t) {
    const bool missing = is_missing(texts[t]) && !is_among(texts[t], options.not_missing);
    by_key[missing ? "" : category_key(texts[t], unicode().folding, options.match_case)].push_back(
        t);
  }
  Categories found;
  std::vector<double> category_of(texts.size());
  bool has_warned = false;
  for (auto& [key, spellings] : by_key) {
    std::ranges::sort(spellings, [&](Index a, Index b) {
      return std::pair(distinct.counts[b], texts[a]) < std::pair(distinct.counts[a], texts[b]);
    });
    for (const Index t : spellings) category_of[t] = static_cast<double>(found.names.size());
    found.names.emplace_back(key.empty() ? "" : texts[spellings[0]]);
    if (spellings.size() == 1 || has_warned || key.empty() || parse_finite(key)) continue;
    warn(text("in column {}, {} and {} count as one, since they look alike{}", quoted_name(),
              in_quotes(texts[spellings[0]]), in_quotes(texts[spellings[1]]),
              options.match_case ? "" : "; --match-case tells upper from lower case"));
    has_warned = true;
  }
  found.indices.reserve(distinct.indices.size());
  for (const Index t : distinct.indices) found.indices.push_back(category_of[t]);
  return found;
}

void TextColumn::warn_of_quantities(const std::vector<std::string>& names) {
  const auto starts_like_a_number = [](const std::string& name) {
    return name.find_first_of("0123456789") <= name.starts_with('-');
  };
  if (names.size() <= 20 ||
      2 * std::ranges::count_if(names, starts_like_a_number) <= std::ssize(names))
    return;
  warn(
      text("column {} is taken as {} categories, such as {}; if they are quantities, remove "
           "their unit, and use one decimal mark",
           quoted_name(), names.size(), in_quotes(names[names.size() / 2])));
}

}  // namespace karush::cli
