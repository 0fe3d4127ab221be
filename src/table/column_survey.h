#pragma once

// What one column's cells say about its type.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "table/table_options.h"

namespace karush {

/// A column's different texts, in the order of their first use.
struct DistinctTexts {
  std::vector<std::string_view> texts;
  /// How many rows have each text.
  std::vector<std::size_t> counts;
  /// Each row's index in `texts`.
  std::vector<Index> indices;

  explicit DistinctTexts(std::span<const std::string_view> cells);
};

struct Categories {
  /// Each in its most common spelling, in the order of their keys. "" is that of missing cells.
  std::vector<std::string> names;
  /// Each row's index in `names`.
  std::vector<double> indices;
  /// Empty, or two spellings that were taken as one.
  std::vector<std::string> merged;
};

/// Whether the cell is one of the words, in any letter case.
bool is_among(std::string_view content, const std::vector<std::string>& words);

/// Merges the texts that have one `category_key`, and those that are missing unless they are among
/// `options.not_missing`.
Categories find_categories(const DistinctTexts& distinct, const CharacterMap& folding,
                           const TableOptions& options);

/// A quick test: no cell has a digit or a hyphen, and some cell is no gap.
bool are_only_words(std::span<const std::string_view> cells);

/// Whether more than half of the filled cells are dates or times, judged by about a thousand that
/// are evenly spaced.
bool are_mostly_times(std::span<const std::string_view> cells);

/// Whether the name is one that pandas or readr gives to a column that had none.
bool is_generated_name(std::string_view column);

/// Whether the numbers other than NaN are whole, all different, and either named as keys or row
/// numbers, or consecutive and no span of years.
bool are_identifiers(std::span<const double> numbers, const std::string& column);

/// Whether the categories are many, and mostly start like numbers.
bool are_quantities(const std::vector<std::string>& names);

/// Whether the numbers look like a few classes, and not like a quantity. Requires no NaN.
bool are_class_labels(std::span<const double> numbers);

}  // namespace karush
