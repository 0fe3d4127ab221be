#include "table/text_table.h"

#include "base/text.h"

namespace karush {

void TextTable::add_row(std::span<const std::string_view> cells, std::size_t line) {
  require(rows() < kMaxRows, "{} has more than {} rows", name_, kMaxRows);
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    const std::string_view cell = trimmed(cells[j]);
    columns_[j].text += cell;
    columns_[j].sizes.push_back(static_cast<std::uint32_t>(cell.size()));
  }
  lines_.push_back(line);
}

std::vector<std::string_view> TextTable::cells(std::size_t column,
                                               std::span<const Index> rows) const {
  const auto& [content, sizes] = columns_[column];
  std::vector<std::string_view> found(rows.size());
  const char* start = content.data();
  for (std::size_t row = 0, i = 0; i < rows.size(); start += sizes[row++]) {
    if (row == rows[i]) found[i++] = {start, sizes[row]};
  }
  return found;
}

}  // namespace karush
