#pragma once

// Numbers and names, as a page writes them.

#include <cstddef>
#include <string>
#include <string_view>

#include "karush/model.h"

namespace karush::cli::html {

/// With commas between the thousands.
std::string with_commas(double value, int decimals = 0);
/// "1 row", "2,000 rows".
std::string rows_text(std::size_t rows);
/// A sum of rows' weights: whole, or else to three digits or more.
std::string weight_text(double weight);
/// To the decimal place of the third digit of `resolution`.
std::string amount_text(double value, double resolution);
/// Never rounded to 0% or 100%. A dash for NaN, as in the others.
std::string percent_text(double share);
std::string score_digits(double score);

/// A user's text with its control characters spelt out, and cut if it is long.
std::string shortened(std::string_view content);
/// The name of the class with this label. A label that is no class is "(another)".
std::string label_name(const Model& model, double label);
/// The name of class c, in quotes.
std::string class_name(const Model& model, std::size_t c);
/// The name of the target's column in quotes, or "the target".
std::string target_name(const Model& model);

}  // namespace karush::cli::html
