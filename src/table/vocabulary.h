#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/numbers.h"
#include "karush/table.h"
#include "table/cell_reader.h"

namespace karush {

/// Whether a trimmed cell is a number that float64 would not give back as written: it has a
/// leading zero, as 007 has, or is a whole number of more than 15 digits.
bool is_numeric_code(std::string_view content);

/// Cells with the same key are one category. It is the folded text, but a whole number loses a plus
/// sign and a fraction of one or two zeros, as programs write 1 as +1, 1.0 and 1.00.
std::string category_key(std::string_view content, const CharacterMap& folding, bool match_case);

/// Finds cells among categories or class names. The layout must outlive it.
class Vocabulary {
 public:
  Vocabulary(const std::vector<std::string>& names, const TableLayout& layout, bool match_case);

  /// The index of the name with the trimmed cell's key, or else of the only name with its numeric
  /// value, since spreadsheets and pandas turn 007 into 7. `kNoIndex` if there is neither.
  [[nodiscard]] Index find(std::string_view content, CellReader& reader) const;
  [[nodiscard]] Index find(double number) const;

 private:
  [[nodiscard]] Index find_key(std::string_view content) const;
  [[nodiscard]] Index find_value(double number) const;

  const CharacterMap* folding_;
  bool match_case_;
  std::unordered_map<std::string, Index> by_key_;
  /// `kNoIndex` for a value that several names have.
  std::unordered_map<double, Index> by_value_;
};

}  // namespace karush
