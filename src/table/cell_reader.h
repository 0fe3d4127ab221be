#pragma once

#include <optional>
#include <string_view>

#include "table/table_encoder.h"

namespace karush {

/// Reads cells as people write them: with either decimal mark, groups of thousands, a currency or
/// a percent sign.
class CellReader {
 public:
  /// `mark` is '.' or ',', or 0 to learn it from the cells.
  CellReader(char mark, char separator) : given_(mark), separator_(separator) {}

  /// Counts the cell as evidence for a decimal mark, if it is a number with only one of the two.
  void observe(std::string_view content);

  /// Throws `InputError` for a number such as 1,234 while nothing shows which mark is meant.
  Cell read(std::string_view content);

  /// 0 while it is not known.
  [[nodiscard]] char mark() const;

 private:
  char given_;
  char separator_;
  std::size_t points_ = 0;
  std::size_t commas_ = 0;
};

}  // namespace karush
