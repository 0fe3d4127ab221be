#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/numbers.h"
#include "karush/matrix.h"
#include "karush/table.h"

namespace karush {

/// A number, a word, or neither if the cell is empty.
struct Cell {
  double number = kNaN;
  std::string_view word{};

  [[nodiscard]] bool is_empty() const { return std::isnan(number) && word.empty(); }
  /// A number has one spelling, so that 1 and 1.0 are one category.
  [[nodiscard]] std::string spelling() const;
};

/// Trims the text, and knows the usual marks of a missing value, such as NA.
Cell read_cell(std::string_view content);

/// Finds cells among categories or class names.
class Vocabulary {
 public:
  Vocabulary(const std::vector<std::string>& words, bool match_case);

  /// The cell's place, or `kNoIndex`.
  [[nodiscard]] Index find(const Cell& cell) const;

 private:
  [[nodiscard]] std::string key(std::string word) const;

  bool match_case_;
  std::unordered_map<std::string, Index> places_;
};

/// The name of each feature: a numeric column's own, or "column=category".
std::vector<std::string> feature_names(const TableLayout& layout);

/// Turns a table's cells into rows of features. The layout must outlive it.
class TableEncoder {
 public:
  explicit TableEncoder(const TableLayout& layout);

  /// Takes a row's cells in the order of the layout's columns, and then the next row's. Throws
  /// `InputError` for a word among numbers.
  void add(const Cell& cell);

  /// The rows since the last call.
  SparseMatrix take_rows();
  [[nodiscard]] std::size_t entries() const { return rows_.values.size(); }

  /// A sentence for each column whose cells could not all be used as they are.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Slot {
    Vocabulary categories;
    std::size_t first_feature;
    /// How many cells were filled in or of an unseen category, and the first of the latter.
    std::size_t doubts = 0;
    std::string example{};
  };

  void put(std::size_t feature, double value);

  const TableLayout& layout_;
  std::vector<Slot> slots_;
  std::size_t next_column_ = 0;
  SparseMatrix rows_;
};

}  // namespace karush
