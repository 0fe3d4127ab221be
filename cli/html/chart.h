#pragma once

// A square plot of lines and dots, and its coordinates in SVG.

#include <string>
#include <vector>

namespace karush::cli::html {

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

struct Tick {
  double position = 0;
  std::string text{};
};

std::vector<Tick> x_ticks(const Chart& chart);
std::vector<Tick> y_ticks(const Chart& chart);

/// A line leaves out the points that are too close to the last one to be seen.
std::string svg_path(const Chart& chart, const Series& series);

}  // namespace karush::cli::html
