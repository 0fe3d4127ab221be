#include "html/page.h"

#include <algorithm>
#include <cmath>
#include <kainjow/mustache.hpp>
#include <span>

#include "base/numbers.h"
#include "base/text.h"
#include "karush/table_prediction.h"

namespace karush::cli::html {
namespace {

// The plot's edges, as in page.mustache.
constexpr double kPlotLeft = 64;
constexpr double kPlotBottom = 270;
constexpr double kPlotSide = 260;

double position_on(const Axis& axis, double value, double origin, double length) {
  return origin + length * ((value - axis.low) / (axis.high - axis.low));
}

/// 1, 2 or 5 times a power of ten, so that at most six steps span the axis.
double tick_step(const Axis& axis) {
  const double least = (axis.high - axis.low) / 6;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::string tick_text(const Axis& axis, double value, double step) {
  if (axis.is_share) return text("{:.0f}%", 100 * value);
  if (value == 0) return "0";
  if (step >= 1e9) return text("{:.4g}", value);
  if (step >= 2e5 && std::abs(value) >= 1e6) return text("{:.10g}M", value / 1e6);
  return step >= 1e3 ? text("{:.10g}k", value / 1e3) : text("{:.10g}", value);
}

/// A line leaves out the points that are too close to the last one to be seen.
std::string svg_path(const Chart& chart, const Series& series) {
  std::string path;
  Point last{kInfinity, kInfinity};
  for (const Point& point : series.points) {
    const Point at{position_on(chart.x, point.x, kPlotLeft, kPlotSide),
                   position_on(chart.y, point.y, kPlotBottom, -kPlotSide)};
    if (!std::isfinite(at.x + at.y)) continue;
    if (!series.joined) {
      path += text("M{:.1f} {:.1f}h0", at.x, at.y);
    } else if (std::hypot(at.x - last.x, at.y - last.y) >= 1 || &point == &series.points.back()) {
      path += text("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', at.x, at.y);
      last = at;
    }
  }
  return path;
}

using Value = kainjow::mustache::data;
using Fields = kainjow::mustache::object;

constexpr const char* kPageTemplate =
#include "page.mustache.inc"
    ;

template <class Items, class Convert>
Value list_of(const Items& items, const Convert& convert) {
  Value list(Value::type::list);
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Value text_value(const std::string& content) { return content; }

Value ticks_value(const Axis& axis, double origin, double length) {
  const double step = tick_step(axis);
  Value ticks(Value::type::list);
  for (int i = 0; i <= 6; ++i) {
    const double value = (std::ceil(axis.low / step) + i) * step;
    if (value > axis.high + 1e-9 * step) break;
    ticks.push_back(Fields{{"at", text("{:.1f}", position_on(axis, value, origin, length))},
                           {"text", tick_text(axis, value, step)}});
  }
  return ticks;
}

Value chart_value(const Chart& chart) {
  const auto series_value = [&](const Series& series) -> Value {
    return Fields{{"path", svg_path(chart, series)},
                  {"style", series.style},
                  {"name", series.name},
                  {"named", !series.name.empty()}};
  };
  return Fields{{"title", chart.title},
                {"caption", chart.caption},
                {"x_title", chart.x.title},
                {"y_title", chart.y.title},
                {"x_ticks", ticks_value(chart.x, kPlotLeft, kPlotSide)},
                {"y_ticks", ticks_value(chart.y, kPlotBottom, -kPlotSide)},
                {"series", list_of(chart.series, series_value)}};
}

Value cell_value(const Cell& cell) {
  const auto percent_if = [](bool shown, double share) {
    return shown ? Value(text("{:.1f}%", 100 * share)) : Value(false);
  };
  return Fields{{"text", cell.text},
                {"style", cell.style},
                {"shade", percent_if(cell.shade > 0, cell.shade)},
                {"bar", percent_if(cell.bar >= 0, cell.bar)}};
}

Value row_value(const std::vector<Cell>& row) {
  return Fields{{"cells", list_of(row, cell_value)}};
}

/// None, one, or a long table's start and then its rest.
Value tables_value(std::span<const std::vector<Cell>> table) {
  constexpr std::size_t kRowsShown = 20;
  Value tables(Value::type::list);
  if (table.empty()) return tables;
  const auto add = [&](std::span<const std::vector<Cell>> rows, const Value& folded) {
    tables.push_back(Fields{{"header", list_of(table[0], cell_value)},
                            {"rows", list_of(rows, row_value)},
                            {"folded", folded}});
  };
  const std::span rows = table.subspan(1);
  add(rows.first(std::min(rows.size(), kRowsShown)), false);
  if (rows.size() > kRowsShown) {
    add(rows.subspan(kRowsShown), text("Show {} more", rows.size() - kRowsShown));
  }
  return tables;
}

Value section_value(const Section& section) {
  return Fields{{"title", section.title},
                {"paragraphs", list_of(section.paragraphs, text_value)},
                {"charts", list_of(section.charts, chart_value)},
                {"tables", tables_value(section.table)},
                {"notes", list_of(section.notes, text_value)}};
}

}  // namespace

Axis axis_between(std::string title, double low, double high) {
  double padding = 0.03 * (high - low);
  if (padding <= 1e-14 * std::abs(high)) padding = high == 0 ? 1 : 0.1 * std::abs(high);
  return {
      .title = std::move(title), .low = low - padding, .high = high + padding, .is_share = false};
}

std::string to_html(const Page& page) {
  kainjow::mustache::mustache layout(kPageTemplate);
  return layout.render(Value(Fields{{"title", page.title},
                                    {"subtitle", page.subtitle},
                                    {"warnings", list_of(page.warnings, text_value)},
                                    {"verdict", page.verdict},
                                    {"sections", list_of(page.sections, section_value)}}));
}

std::string with_commas(double value, int decimals) {
  if (!std::isfinite(value)) return "–";
  std::string digits = text("{:.{}f}", std::abs(value), decimals);
  const bool negative = value < 0 && digits.find_first_not_of("0.") != std::string::npos;
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return negative ? "−" + digits : digits;
}

std::string rows_text(std::size_t rows) {
  return with_commas(static_cast<double>(rows)) + (rows == 1 ? " row" : " rows");
}

std::string weight_text(double weight) {
  return weight == std::floor(weight) ? with_commas(weight) : amount_text(weight, weight);
}

std::string amount_text(double value, double resolution) {
  const double decimals = 2 - std::floor(std::log10(std::abs(resolution)));
  if (!std::isfinite(decimals) || decimals > 8 || std::abs(value) >= 1e15) {
    return text("{:.6g}", value);
  }
  return with_commas(value, static_cast<int>(std::max(decimals, 0.0)));
}

std::string percent_text(double share) {
  if (std::isnan(share)) return "–";
  if (share > 1e-12 && share < 0.001) return "under 0.1%";
  if (share > 0.999 && share < 1 - 1e-12) return "over 99.9%";
  return with_commas(100 * share, 1) + "%";
}

std::string score_digits(double score) { return with_commas(score, 3); }

std::string shortened(std::string_view content) {
  std::size_t end = 80;
  if (content.size() <= end) return printable(content);
  // The bytes that continue a UTF-8 character start with the bits 10.
  while (end > 0 && (static_cast<unsigned char>(content[end]) & 0xC0) == 0x80) --end;
  return printable(content.substr(0, end)) + "…";
}

std::string label_name(const Model& model, double label) {
  return std::ranges::binary_search(model.classes(), label) ? shortened(label_text(model, label))
                                                            : "(another)";
}

std::string class_name(const Model& model, std::size_t c) {
  return text("“{}”", label_name(model, model.classes()[c]));
}

std::string target_name(const Model& model) {
  const std::string& name = model.annotations().table.target.name;
  return name.empty() ? "the target" : text("“{}”", shortened(name));
}

}  // namespace karush::cli::html
