#include "table/table_file.h"

#include <utf8.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "report.h"

namespace karush::cli {
namespace {

constexpr std::size_t kSampleBytes = std::size_t{1} << 20;
constexpr std::size_t kFewestSampleLines = 20;

/// Numbers alone, unless they count the columns, as pandas' default names do.
bool looks_like_data(const Record& record) {
  const std::optional<double> first = parse_finite(record.cells[0]);
  bool counting = first == 0 || first == 1;
  for (std::size_t j = 0; j < record.cells.size(); ++j) {
    const std::optional<double> number = parse_finite(record.cells[j]);
    if (!number) return false;
    counting = counting && *number == first.value_or(0) + static_cast<double>(j);
  }
  return !counting;
}

}  // namespace

bool is_named_as_table(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(lower_case(path)).filename();
  for (const char* packed : {".gz", ".bz2", ".xz", ".zst", ".lz4"}) {
    if (name.extension() == packed) name = name.stem();
  }
  return name.extension() == ".csv" || name.extension() == ".tsv";
}

TableFile::TableFile(const std::string& path, const TableFormat& format,
                     const std::vector<std::string>& expected, const TableFormat& usual)
    : input_(path), lines_(input_, input_.name()) {
  const std::vector<std::string> first_lines = read_first_lines();
  separator_ =
      format.separator != 0 ? format.separator : find_separator(first_lines, usual.separator);
  require(separator_ != 0 || !expected.empty(),
          "{}: no comma, semicolon, tab or bar separates its columns; name another with "
          "--separator",
          name());
  if (separator_ == 0) separator_ = '\t';
  splitter_ = std::make_unique<RecordSplitter>(separator_, true);
  for (std::size_t i = 0; i < first_lines.size(); ++i) split(first_lines[i], i + 1);
  if (splitter_->is_open()) read_record();
  require(!waiting_.empty(), "{}: there are no rows", name());

  find_header(expected);
  check_header();
  // Another separator speaks of another program, whose decimal mark may differ too.
  const bool as_usual = format.decimal == 0 && separator_ == usual.separator;
  cells_ = CellReader(as_usual ? usual.decimal : format.decimal, separator_);
  for (const Record& record : waiting_) {
    for (const std::string& cell : record.cells) cells_.observe(cell);
  }
}

std::optional<std::string_view> TableFile::read_line() {
  const std::optional<std::string_view> line = lines_.next();
  if (line && !utf8::is_valid(line->begin(), line->end())) {
    lines_.refuse("this is not UTF-8 text; save the table again as \"CSV UTF-8\"");
  }
  return line;
}

std::vector<std::string> TableFile::read_first_lines() {
  std::vector<std::string> lines;
  for (std::size_t bytes = 0; bytes < kSampleBytes || lines.size() < kFewestSampleLines;) {
    const std::optional<std::string_view> line = read_line();
    if (!line) break;
    bytes += lines.emplace_back(*line).size() + sizeof(std::string);
  }
  return lines;
}

/// Returns whether the line completed a record that has something in it.
bool TableFile::split(std::string_view line, std::size_t number) {
  try {
    if (!splitter_->add(line, number) || splitter_->record().filled() == 0) return false;
  } catch (const InputError& error) {
    refuse("{}, line {}: {}", name(), number, error.what());
  }
  waiting_.push_back(std::move(splitter_->record()));
  return true;
}

bool TableFile::read_record() {
  while (const std::optional<std::string_view> line = read_line()) {
    if (split(*line, lines_.number())) return true;
  }
  require(!splitter_->is_open(), "{}, line {}: a quote is never closed", name(),
          splitter_->record().line);
  return false;
}

void TableFile::find_header(const std::vector<std::string>& expected) {
  std::set<std::string> wanted;
  for (const std::string& column : expected) wanted.insert(lower_case(column));
  const std::size_t width = usual_width({waiting_.begin(), waiting_.end()}).first;
  std::size_t best = 0;
  std::pair<std::size_t, bool> best_marks{0, false};
  // Titles are mostly empty, so the header is among the first few records that are not.
  for (std::size_t i = 0, full = 0; i < waiting_.size() && full < (width > 2 ? 3 : 10); ++i) {
    const Record& record = waiting_[i];
    const bool is_full = 2 * record.filled() > width && record.cells.size() + 1 >= width;
    const std::size_t found = std::ranges::count_if(
        record.cells, [&](const std::string& cell) { return wanted.contains(lower_case(cell)); });
    const std::pair marks(std::min(found, wanted.size()), is_full);
    if (marks > best_marks) {
      best = i;
      best_marks = marks;
    }
    full += is_full;
  }
  header_ = std::move(waiting_[best]);
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(best) + 1);
}

void TableFile::check_header() const {
  require(!looks_like_data(header_),
          "{}, line {}: there are numbers where the header should be; add a first line that names "
          "the columns",
          name(), header_.line);
  std::set<std::string_view> seen;
  for (const std::string& column : header()) {
    require(column.empty() || seen.insert(column).second, "{}, line {}: two columns are named {}",
            name(), header_.line, in_quotes(column));
  }
}

std::optional<std::size_t> TableFile::find(const std::string& column) const {
  auto found = std::ranges::find(header(), column);
  if (found == header().end()) found = std::ranges::find(header(), lower_case(column), lower_case);
  if (found == header().end() || column.empty()) return std::nullopt;
  return found - header().begin();
}

std::size_t TableFile::place_of(const std::string& column, std::string_view role) const {
  const std::optional<std::size_t> place = find(column);
  if (!place) {
    refuse("{}: there is no column {}, {}; line {} has {}{}", name(), in_quotes(column), role,
           header_.line, printable(join_some(header())),
           header().size() == 1 ? ". If that is several columns, give their --separator" : "");
  }
  return *place;
}

bool TableFile::next() {
  do {
    if (waiting_.empty() && !read_record()) return false;
    row_ = std::move(waiting_.front());
    waiting_.pop_front();
  } while (row_.cells == header());
  at_row([&] { check_row(); });
  return true;
}

void TableFile::check_row() {
  // Separators at the end of a line are no cells.
  const auto rest_is_empty = [](const std::vector<std::string>& cells, std::size_t from) {
    return std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(from), cells.end(),
                       [](const std::string& cell) { return cell.empty(); });
  };
  const std::size_t shared = std::min(row_.cells.size(), header().size());
  if (!rest_is_empty(row_.cells, shared) || !rest_is_empty(header(), shared)) {
    refuse("the row has {}, and the header on line {} has {}", counted(row_.cells.size(), "cell"),
           header_.line, header().size());
  }
  row_.cells.resize(header().size());

  const std::string first = lower_case(row_.cells[0].substr(0, 12));
  if ((first == "total" || first == "totals" || first == "grand total" || first == "sum") &&
      waiting_.empty() && !read_record()) {
    refuse("the last row starts with {}, and looks like a sum of the others; remove it",
           in_quotes(row_.cells[0]));
  }
}

Cell TableFile::cell(std::size_t column) {
  try {
    return cells_.read(row_.cells[column]);
  } catch (const InputError& error) {
    refuse("{}, line {}, column {}: {}", name(), row_.line, in_quotes(header()[column]),
           error.what());
  }
}

}  // namespace karush::cli
