#pragma once

// What a page holds, and its HTML. Every string here is plain text, which `to_html` escapes.

#include <string>
#include <vector>

#include "html/chart.h"

namespace karush::cli::html {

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

}  // namespace karush::cli::html
