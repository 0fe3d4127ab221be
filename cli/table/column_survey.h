#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/table_encoder.h"

namespace karush::cli {

/// One column's cells, and what they say about it.
class ColumnSurvey {
 public:
  void add(const Cell& cell);

  [[nodiscard]] std::size_t rows() const { return numbers_.size(); }
  [[nodiscard]] Cell operator[](std::size_t row) const;
  [[nodiscard]] std::size_t number_count() const { return number_count_; }
  [[nodiscard]] std::size_t word_count() const { return word_count_; }
  [[nodiscard]] std::size_t empty_count() const { return rows() - number_count_ - word_count_; }
  /// Requires a word.
  [[nodiscard]] std::size_t first_row_with_word() const;

  /// The numbers in rising order.
  [[nodiscard]] std::vector<double> sorted_numbers() const;

  struct Categories {
    /// Each in its most common spelling, in an order that letter case does not affect.
    std::vector<std::string> names;
    /// Empty, or two spellings that were taken as one.
    std::vector<std::string> merged;
    /// Empty, or two names that look alike.
    std::vector<std::string> alike;
  };
  [[nodiscard]] Categories categories(bool match_case) const;

 private:
  /// For each row: its number or NaN, and its place in `words_` or `kNoIndex`.
  std::vector<double> numbers_;
  std::vector<Index> places_;
  std::unordered_map<std::string, Index> place_of_;
  std::vector<std::string_view> words_;
  std::size_t number_count_ = 0;
  std::size_t word_count_ = 0;
};

/// The median as `fill` and, if `standardise`, the filled column's mean and standard deviation.
TableColumn describe_numbers(const ColumnSurvey& survey, bool standardise);

/// Whether the sorted numbers are whole, all different, and either named as keys, or consecutive
/// and no span of years.
bool are_identifiers(const std::vector<double>& sorted, const std::string& column);

/// Whether the categories are many, and mostly start like numbers.
bool are_quantities(const std::vector<std::string>& names);

/// Whether the sorted numbers look like a few classes, and not like a quantity.
bool are_class_labels(const std::vector<double>& sorted);

}  // namespace karush::cli
