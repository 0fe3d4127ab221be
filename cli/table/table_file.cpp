#include "table/table_file.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <utility>

namespace karush::cli {
namespace {

constexpr std::size_t kSampleBytes = std::size_t{1} << 20;
constexpr std::size_t kFewestSampleLines = 20;

bool is_utf8(std::string_view line) {
  // Skipping ASCII eight bytes at a time is much faster than validating it.
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  for (std::uint64_t bytes = 0; line.size() >= sizeof bytes; line.remove_prefix(sizeof bytes)) {
    std::memcpy(&bytes, line.data(), sizeof bytes);
    if ((bytes & kHighBits) != 0) break;
  }
  return utf8::is_valid(line.begin(), line.end());
}

bool all_empty(const auto& cells, std::size_t from = 0) {
  return std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(from), cells.end(),
                     [](std::string_view cell) { return trimmed(cell).empty(); });
}

}  // namespace

TableFile::TableFile(std::istream& stream, const std::string& file_name, const TableFormat& given,
                     const TableFormat& usual, const std::vector<std::string>& expected,
                     const CharacterMap& folding)
    : lines_(stream, file_name), header_({}, folding, "") {
  read_first_lines();
  const Header names(expected, folding, "");
  TableFormat format = given;
  if (format.separator == 0)
    format.separator = find_separator(first_lines_, usual.separator, names);
  require(format.separator != 0 || !expected.empty(),
          "{}: no comma, semicolon, tab, bar or space separates its columns; name another with "
          "--separator",
          name());
  format = with_defaults(format, usual);
  if (format.separator == 0) format.separator = '\t';
  const char way = way_to_split(first_lines_, format.separator);
  splitter_ = RecordSplitter(way);
  reader_ = CellReader(format, {.decimal = "say which with --decimal point or --decimal comma",
                                .date_order = "say the order with --date-order dmy, mdy or ymd"});

  const std::vector<Record> records = split_records(first_lines_, way, first_lines_.size());
  if (records.empty()) {
    read_record();  // Which reports a quote that is never closed.
    refuse("{}: there are no rows", name());
  }
  std::size_t first_row = 0;
  if (format.no_header) {
    std::vector<std::string> numbered;
    while (numbered.size() < records[0].cells.size())
      numbered.push_back(text("V{}", numbered.size() + 1));
    header_ = Header(std::move(numbered), folding, "the table");
  } else {
    first_row = find_header(records, names) + 1;
    read_header(records, first_row - 1, format.separator, folding);
  }
  for (const Record& record : std::span(records).subspan(first_row)) {
    for (const std::string& cell : record.cells) reader_.observe(cell);
  }
}

std::optional<std::string_view> TableFile::read_line() {
  const std::optional<std::string_view> line = lines_.next();
  if (line && !is_utf8(*line)) {
    lines_.refuse("this is not UTF-8 text; save the table again as \"CSV UTF-8\"");
  }
  return line;
}

void TableFile::read_first_lines() {
  for (std::size_t bytes = 0; bytes < kSampleBytes || first_lines_.size() < kFewestSampleLines;) {
    const std::optional<std::string_view> line = read_line();
    if (!line) break;
    bytes += first_lines_.emplace_back(*line).size() + sizeof(std::string);
  }
}

void TableFile::read_header(std::span<const Record> records, std::size_t index, char separator,
                            const CharacterMap& folding) {
  const Record& header = records[index];
  const std::span rows = records.subspan(index + 1);
  require(!looks_like_data(header, rows),
          "{}, line {}: there are {} where the header should be; add a first line that names the "
          "columns, or give --no-header, which names them V1, V2 and so on",
          name(), header.line, parse_finite(header.cells[0]) ? "numbers" : "values");
  std::set<std::string_view> seen;
  for (const std::string& column : header.cells) {
    require(column.empty() || seen.insert(column).second, "{}, line {}: two columns are named {}",
            name(), header.line, in_quotes(column));
  }
  for (const Record& above : records.first(index)) {
    if (above.filled() >= std::max<std::size_t>(header.filled(), 2)) skipped_.add(1, above.line);
  }
  std::vector<std::string> names = written_header_ = header.cells;
  // Below one name, 1,5 may as well be a number with a decimal comma.
  if (have_row_names(header, rows) && (names.size() > 1 || separator != ',')) {
    names.emplace(names.begin());
    warnings_.push_back(text(
        "{}: the header is one cell short, so each row's first cell is taken as its name", name()));
  }
  header_line_ = header.line;
  header_ = Header(std::move(names), folding, text("line {}", header.line),
                   ". If that is several columns, give their --separator");
  line_number_ = header.line - 1;
  read_record();
}

bool TableFile::read_record() {
  for (;;) {
    const std::optional<std::string_view> line =
        line_number_ < first_lines_.size()
            ? std::optional<std::string_view>(first_lines_[line_number_])
            : read_line();
    if (!line) break;
    ++line_number_;
    if (!splitter_.is_open() && line->find_first_not_of(' ') == std::string_view::npos) {
      blank_.add(1, line_number_);
      continue;
    }
    const bool complete = with_context(name(), [&] { return splitter_.add(*line, line_number_); });
    if (splitter_.is_malformed()) {
      const std::size_t start = splitter_.first_line();
      refuse("{}, line {}: a quote is misplaced{}; within quotes, a \" must be doubled", name(),
             line_number_,
             start < line_number_ ? text(", or the one on line {} is not closed", start) : "");
    }
    if (complete) return true;
  }
  require(!splitter_.is_open(), "{}, line {}: a quote is never closed", name(), line());
  return false;
}

bool TableFile::next() {
  while (read_record()) {
    skipped_.add(std::exchange(blank_.count, 0), blank_.first_line);
    if (!all_empty(cells()) && !std::ranges::equal(cells(), written_header_, {}, trimmed)) {
      at_row([&] { check_row(); });
      return true;
    }
    skipped_.add(1, line());
  }
  require(total_error_.empty(), "{}", total_error_);
  return false;
}

void TableFile::check_row() {
  std::vector<std::string_view>& cells = splitter_.cells();
  const std::vector<std::string>& names = header_.names();
  // Separators at the end of a line are no cells.
  const std::size_t shared = std::min(cells.size(), names.size());
  if (!all_empty(cells, shared) || !all_empty(names, shared)) {
    refuse("the row has {}, and {} has {}", counted(cells.size(), "cell"),
           header_line_ == 0 ? "the first row" : text("the header on line {}", header_line_),
           written_header_.empty() ? names.size() : written_header_.size());
  }
  cells.resize(names.size());

  const std::string first = lower_case(cells[0].substr(0, 12));
  total_error_.clear();
  if (first == "total" || first == "totals" || first == "grand total" || first == "sum") {
    total_error_ = text(
        "{}, line {}: the last row starts with {}, and looks like a sum of the others; remove it",
        name(), line(), in_quotes(cells[0]));
  }
}

}  // namespace karush::cli
