#include "table/records.h"

#include <algorithm>
#include <map>
#include <new>

#include "base/text.h"

namespace karush::cli {

std::size_t Record::filled() const {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

RecordSplitter::RecordSplitter(char separator, bool strict) {
  csv_init(&parser_, CSV_REPALL_NL | (strict ? CSV_STRICT : 0));
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, std::size_t{1} << 20);
}

RecordSplitter::~RecordSplitter() { csv_free(&parser_); }

bool RecordSplitter::add(std::string_view line, std::size_t number) {
  if (!open_) {
    record_.line = number;
    record_.cells.clear();
    open_bytes_ = 0;
  }
  open_ = true;
  open_bytes_ += line.size() + 1;
  require(open_bytes_ <= kMaxLineBytes, "the quote on line {} is never closed", record_.line);
  const auto on_cell = [](void* content, std::size_t size, void* self) {
    static_cast<RecordSplitter*>(self)->record_.cells.emplace_back(
        trimmed({static_cast<const char*>(content), size}));
  };
  const auto on_end = [](int /*terminator*/, void* self) {
    static_cast<RecordSplitter*>(self)->open_ = false;
  };
  for (const std::string_view piece : {line, std::string_view("\n")}) {
    if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_end, this) == piece.size()) {
      continue;
    }
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    refuse(
        "a quote is misplaced{}; a cell with a \" in it must be in quotes, and have it doubled",
        record_.line < number ? text(", or the one on line {} is not closed", record_.line) : "");
  }
  return !open_;
}

std::pair<std::size_t, std::size_t> usual_width(const std::vector<Record>& records) {
  std::map<std::size_t, std::size_t, std::greater<>> counts{{0, 0}};
  for (const Record& record : records) counts[record.cells.size()] += record.cells.size() > 1;
  return *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
}

char find_separator(const std::vector<std::string>& lines, char usual) {
  constexpr std::size_t kEnoughRecords = 200;
  char best = 0;
  std::size_t most = 0;
  // The comma comes last, as it also stands in numbers and in text.
  for (const char separator : {usual, '\t', ';', '|', ','}) {
    if (separator == 0) continue;
    RecordSplitter splitter(separator, false);
    std::vector<Record> records;
    for (std::size_t i = 0; i < lines.size() && records.size() < kEnoughRecords; ++i) {
      if (splitter.add(lines[i], i) && splitter.record().filled() > 0) {
        records.push_back(splitter.record());
      }
    }
    if (const std::size_t regular = usual_width(records).second; regular > most) {
      best = separator;
      most = regular;
    }
  }
  return best;
}

std::string to_cell(std::string_view content) {
  const bool formula = content.find_first_of("=+-@\t\r") == 0 && !parse_finite(content);
  std::string cell = (formula ? "'" : "") + std::string(content);
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos && !cell.empty()) return cell;
  std::string enclosed(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(enclosed.data(), enclosed.size(), cell.data(), cell.size());
  return enclosed;
}

}  // namespace karush::cli
