#pragma once

// What a page holds, and its HTML. Every string here is plain text, which `to_html` escapes.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "karush/model.h"

namespace karush::cli::html {

// A square plot of lines and dots, and its coordinates in SVG.

struct Axis {
  std::string title{};
  double low = 0;
  double high = 1;
  /// Whether the ticks are written as percentages.
  bool is_share = true;
};

/// An axis of plain numbers that covers `low` to `high`.
Axis axis_between(std::string title, double low, double high);

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::vector<Point> points{};
  /// Classes of the page's style sheet: "c0" to "c9" (colours), "guide", "dots", "faint" or
  /// "cloud".
  std::string style{};
  bool joined = true;
  /// For the legend. Empty for none.
  std::string name{};
};

struct Chart {
  std::string title{};
  std::string caption{};
  Axis x{};
  Axis y{};
  std::vector<Series> series{};
};

struct Cell {
  std::string text{};
  /// A class of the page's style sheet: "words" (aligned left), "right" or "wrong".
  std::string style{};
  /// From 0 to 1: how strongly "right" or "wrong" colours the cell.
  double shade = 0;
  /// From 0 to 1: the length of a bar. Negative for none.
  double bar = -1;
};

inline Cell words(std::string text) { return {.text = std::move(text), .style = "words"}; }

struct Section {
  std::string title{};
  std::vector<std::string> paragraphs{};
  std::vector<Chart> charts{};
  /// A table. Its first row is the header. Past 20 more, the rest opens on a click.
  std::vector<std::vector<Cell>> table{};
  /// Small print, which comes last.
  std::vector<std::string> notes{};
};

struct Page {
  std::string title{};
  std::string subtitle{};
  std::vector<std::string> warnings{};
  /// How good the model is, in one sentence.
  std::string verdict{};
  std::vector<Section> sections{};
};

std::string to_html(const Page& page);

// Numbers and names, as a page writes them.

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
