#include "table/records.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "table/cell_reader.h"

namespace karush::cli {
namespace {

constexpr std::size_t kEnoughRecords = 200;

/// The most common number of cells above 1, the largest among equals, and how many records have it.
std::pair<std::size_t, std::size_t> usual_width(std::span<const Record> records) {
  std::map<std::size_t, std::size_t, std::greater<>> counts{{0, 0}};
  for (const Record& record : records)
    counts[record.cells.size()] += record.cells.size() > 1 && !record.is_malformed;
  return *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
}

std::size_t count_regular(const std::vector<std::string>& lines, char separator) {
  return usual_width(split_records(lines, separator, kEnoughRecords)).second;
}

/// A number with either decimal mark, or a time.
bool is_value(const std::string& cell) {
  if (is_gap(cell)) return false;
  return CellReader({.decimal = '.'}).number(cell) || CellReader({.decimal = ','}).number(cell) ||
         parse_time(cell);
}

/// Numbers alone, unless they count the columns, as pandas' default names do.
bool has_only_numbers(const Record& header) {
  const std::optional<double> first = parse_finite(header.cells[0]);
  bool counting = first == 0 || first == 1;
  for (std::size_t j = 0; j < header.cells.size(); ++j) {
    const std::optional<double> number = parse_finite(header.cells[j]);
    if (!number) return false;
    counting = counting && *number == first.value_or(0) + static_cast<double>(j);
  }
  return !counting;
}

}  // namespace

bool RecordSplitter::add(std::string_view line, std::size_t number) {
  if (open_) {
    text_ += '\n';
    require(text_.size() <= kMaxLineBytes, "the quote on line {} is never closed", first_line_);
  } else {
    if (aligned_) line = trimmed(line);
    first_line_ = number;
    malformed_ = false;
    if (line.find('"') == std::string_view::npos) {
      split_unquoted(line);
      return true;
    }
    text_.clear();
    ends_.clear();
  }
  for (std::string_view rest = line;; rest.remove_prefix(1)) {
    if (!open_) {
      const std::string_view cell = take_unquoted(rest);
      open_ = opens_quotes(cell);
      if (open_) {
        rest = line.substr(cell.data() + 1 - line.data());
      } else {
        text_ += cell;
      }
    }
    if (open_ && !take_quoted(rest)) return false;
    ends_.push_back(text_.size());
    if (rest.empty()) break;
  }
  cells_.clear();
  for (std::size_t start = 0; const std::size_t end : ends_) {
    cells_.emplace_back(text_.data() + start, end - start);
    start = end;
  }
  return true;
}

/// Most lines have no quote, and their cells need not be copied.
void RecordSplitter::split_unquoted(std::string_view line) {
  cells_.clear();
  cells_.push_back(take_unquoted(line));
  while (!line.empty()) {
    line.remove_prefix(1);
    cells_.push_back(take_unquoted(line));
  }
}

/// Removes all before the next separator, or the last of a run, and returns it trimmed.
std::string_view RecordSplitter::take_unquoted(std::string_view& rest) const {
  const std::string_view cell =
      rest.substr(0, aligned_ ? rest.find_first_of(" \t") : rest.find(separator_));
  rest.remove_prefix(cell.size());
  while (aligned_ && rest.size() > 1 && (rest[1] == ' ' || rest[1] == '\t')) rest.remove_prefix(1);
  return trimmed(cell);
}

bool RecordSplitter::opens_quotes(std::string_view cell) const {
  if (!cell.starts_with('"') || !splits_at_every_tab_) return cell.starts_with('"');
  std::size_t quote = cell.find('"', 1);
  while (quote != std::string_view::npos && cell.substr(quote).starts_with("\"\""))
    quote = cell.find('"', quote + 2);
  return quote == cell.size() - 1;
}

/// Goes from inside quotes to the cell's end. Returns false if the line ends first.
bool RecordSplitter::take_quoted(std::string_view& rest) {
  while (open_) {
    const std::size_t quote = rest.find('"');
    const std::string_view piece = rest.substr(0, quote);
    text_ += piece;
    if (quote == std::string_view::npos) return false;
    rest.remove_prefix(quote + 1);
    if (separator_ == ' ' && piece.ends_with('\\')) {
      text_.back() = '"';  // R's write.table separates by spaces, and writes a quote as \".
    } else if (rest.starts_with('"')) {
      text_ += '"';
      rest.remove_prefix(1);
    } else {
      open_ = false;
    }
  }
  malformed_ = !take_unquoted(rest).empty() || malformed_;
  return true;
}

std::string to_cell(std::string_view content) {
  const std::string_view visible = trimmed(content);
  const bool formula = content.starts_with('\t') ||
                       (visible.find_first_of("=+-@\r\n") == 0 && !parse_finite(visible));
  std::string cell = (formula ? "'" : "") + std::string(content);
  const bool plain = !cell.empty() && visible.size() == content.size() &&
                     cell.find_first_of(",;\"\t\r\n") == std::string::npos;
  if (plain) return cell;
  std::string enclosed = "\"";
  for (const char c : cell) enclosed.append(c == '"' ? 2 : 1, c);
  return enclosed + '"';
}

std::size_t Record::filled() const {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

std::vector<Record> split_records(const std::vector<std::string>& lines, char separator,
                                  std::size_t most) {
  RecordSplitter splitter(separator);
  std::vector<Record> records;
  for (std::size_t i = 0; i < lines.size() && records.size() < most; ++i) {
    if (!splitter.add(lines[i], i + 1)) continue;
    Record record{
        .line = splitter.first_line(), .cells = {}, .is_malformed = splitter.is_malformed()};
    for (const std::string_view cell : splitter.cells()) record.cells.emplace_back(trimmed(cell));
    if (record.filled() > 0) records.push_back(std::move(record));
  }
  return records;
}

char find_separator(const std::vector<std::string>& lines, char usual, const Header& expected) {
  const auto regular_records = [&](char separator) {
    return separator == 0 ? 0 : count_regular(lines, way_to_split(lines, separator));
  };
  char best = 0;
  std::size_t most = 0;
  // The comma comes last, as it also stands in numbers and in text.
  for (const char separator : {usual, '\t', ';', '|', ','}) {
    if (const std::size_t regular = regular_records(separator); regular > most) {
      best = separator;
      most = regular;
    }
  }
  // Spaces stand in any text, so they must do far better, and the table must not be one column.
  const auto is_expected = [&](std::string_view line) {
    return expected.find(std::string(trimmed(line))).has_value();
  };
  const bool one_column = expected.names().size() == 1 && std::ranges::any_of(lines, is_expected);
  // They may fit the header alone by chance, hence the + 1.
  return one_column || regular_records(' ') <= 2 * most + 1 ? best : ' ';
}

char way_to_split(const std::vector<std::string>& lines, char separator) {
  // Single spaces can leave a cell empty.
  if (separator == ' ')
    return count_regular(lines, ' ') > count_regular(lines, kSpaces) + 1 ? ' ' : kSpaces;
  const auto has_quote = [](const std::string& line) {
    return line.find('"') != std::string::npos;
  };
  if (separator != '\t') return separator;
  if (std::ranges::none_of(lines, has_quote)) return kEveryTab;
  const auto count_irregular = [&](char way) {
    const std::vector<Record> records = split_records(lines, way, lines.size());
    return records.size() - usual_width(records).second;
  };
  return count_irregular(kEveryTab) <= count_irregular('\t') ? kEveryTab : '\t';
}

std::size_t find_header(std::span<const Record> records, const Header& expected) {
  const std::size_t width = usual_width(records).first;
  std::size_t best = 0;
  std::pair<std::size_t, bool> best_score{0, false};
  // Titles are mostly empty, so the header is among the first few records that are not.
  for (std::size_t i = 0, full = 0; i < records.size() && full < (width > 2 ? 3 : 10); ++i) {
    const Record& record = records[i];
    const bool is_full = 2 * record.filled() > width && record.cells.size() + 1 >= width;
    const std::size_t found = std::ranges::count_if(
        record.cells, [&](const std::string& cell) { return expected.find(cell).has_value(); });
    const std::pair score(std::min(found, expected.names().size()), is_full);
    if (score > best_score) {
      best = i;
      best_score = score;
    }
    full += is_full;
  }
  return best;
}

/// Names may be numbers, such as years. So a word of the header must recur in its column, and no
/// column of values may have a word above it.
bool looks_like_data(const Record& header, std::span<const Record> rows) {
  if (has_only_numbers(header)) return true;
  bool recurs = false;
  for (std::size_t j = 0; j < header.cells.size(); ++j) {
    const std::string& name = header.cells[j];
    if (is_gap(name) || is_value(name)) continue;
    bool above_values = false;
    for (const Record& row : rows) {
      if (j >= row.cells.size() || row.cells == header.cells) continue;
      recurs = recurs || row.cells[j] == name;
      above_values = above_values || (&row == rows.data() && is_value(row.cells[j]));
    }
    if (above_values) return false;
  }
  return recurs;
}

bool have_row_names(const Record& header, std::span<const Record> rows) {
  std::set<std::string_view> names;
  bool last_is_used = false;
  for (const Record& row : rows) {
    if (row.cells == header.cells) break;  // A second table may number its rows afresh.
    if (row.cells.size() != header.cells.size() + 1 || !names.insert(row.cells[0]).second)
      return false;
    last_is_used = last_is_used || !row.cells.back().empty();
  }
  return last_is_used;
}

}  // namespace karush::cli
