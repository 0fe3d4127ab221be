#include "html/page.h"

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <span>

#include "base/require.h"

namespace karush::cli::html {
namespace {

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

Value tick_value(const Tick& tick) {
  return Fields{{"at", text("{:.1f}", tick.position)}, {"text", tick.text}};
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
                {"x_ticks", list_of(x_ticks(chart), tick_value)},
                {"y_ticks", list_of(y_ticks(chart), tick_value)},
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

std::string to_html(const Page& page) {
  kainjow::mustache::mustache layout(kPageTemplate);
  return layout.render(Value(Fields{{"title", page.title},
                                    {"subtitle", page.subtitle},
                                    {"warnings", list_of(page.warnings, text_value)},
                                    {"verdict", page.verdict},
                                    {"sections", list_of(page.sections, section_value)}}));
}

}  // namespace karush::cli::html
