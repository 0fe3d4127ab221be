#include "table/text_table.h"

#include "base/text.h"

namespace karush {

void TextTable::add_row(std::span<const std::string_view> cells, std::size_t line) {
  require(rows() < kMaxRows, "{} has more than {} rows", name_, kMaxRows);
  for (std::size_t j = 0; j < columns_.size(); ++j)
    columns_[j].append(trimmed(cells[j])).push_back('\0');
  lines_.push_back(line);
}

std::vector<std::string_view> TextTable::cells(std::size_t column,
                                               std::span<const Index> rows) const {
  std::vector<std::string_view> found;
  found.reserve(rows.size());
  const char* next = columns_[column].data();
  for (Index row = 0; found.size() < rows.size(); ++row) {
    const std::string_view cell(next);
    next += cell.size() + 1;
    if (row == rows[found.size()]) found.push_back(cell);
  }
  return found;
}

}  // namespace karush
