#pragma once

#include <optional>
#include <string_view>

#include "io/table_encoder.h"

namespace karush {

/// Reads cells as people write them: with either decimal mark, groups of thousands, a currency or
/// a percent sign.
class CellReader {
 public:
  /// `mark` is '.' or ',', or 0 to learn it from the cells. Until they show it, the `usual` holds.
  CellReader(char mark, char usual, char separator)
      : given_(mark), usual_(usual), separator_(separator) {}

  /// Counts the cell as evidence for a decimal mark, if it is a number with only one of the two.
  void observe(std::string_view content);

  /// Throws `InputError` for a number such as 1,234 while nothing shows which mark is meant.
  Cell read(std::string_view content);

  /// 0 while it is not known.
  [[nodiscard]] char mark() const;

 private:
  [[nodiscard]] bool is_settled() const { return given_ != 0 || points_ + commas_ > 0; }

  char given_;
  char usual_;
  char separator_;
  std::size_t points_ = 0;
  std::size_t commas_ = 0;
};

}  // namespace karush
