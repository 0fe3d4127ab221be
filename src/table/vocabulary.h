#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/numbers.h"
#include "karush/model.h"
#include "karush/table.h"
#include "karush/table_prediction.h"
#include "table/cell_reader.h"

namespace karush {

// The one way in which names, categories and labels are compared.

/// Removes and returns one UTF-8 character. Requires a byte.
std::string_view take_character(std::string_view& rest);

/// The text with each character replaced as `folding` says and, unless `match_case`, its ASCII
/// letters in lower case. Texts that fold alike count as one.
std::string fold(std::string_view content, const CharacterMap& folding, bool match_case = false);

/// The entries that can matter when any text is compared with one of `names`: those whose
/// replacement has only characters that the folded names have.
CharacterMap folding_for(const std::vector<std::string_view>& names, const CharacterMap& folding);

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
  const CharacterMap* folding_;
  bool match_case_;
  std::unordered_map<std::string, Index> by_key_;
  /// `kNoIndex` for a value that several names have.
  std::unordered_map<double, Index> by_value_;
};

/// From the user's labels and units to the library's. The annotations must outlive it.
class LabelCoder {
 public:
  /// `classes` are the codes of the named classes. By default they count from 0.
  explicit LabelCoder(const Annotations& annotations, std::vector<double> classes = {});

  /// NaN for a cell with no value, and infinity for a text that is no class or no number.
  [[nodiscard]] double code(std::string_view content, CellReader& reader) const;
  /// For a label that is typed as an argument, with a decimal point.
  [[nodiscard]] double code(std::string_view content) const;

 private:
  const Annotations& annotations_;
  std::vector<double> classes_;
  Vocabulary names_;
};

/// A prediction or a label in the user's units. `label_text` gives it as text.
double in_units(const Model& model, double value);

}  // namespace karush
