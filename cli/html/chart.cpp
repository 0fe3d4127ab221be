#include "html/chart.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/require.h"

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

std::vector<Tick> ticks_on(const Axis& axis, double origin, double length) {
  const double step = tick_step(axis);
  std::vector<Tick> ticks;
  for (int i = 0; i <= 6; ++i) {
    const double value = (std::ceil(axis.low / step) + i) * step;
    if (value > axis.high + 1e-9 * step) break;
    ticks.push_back({position_on(axis, value, origin, length), tick_text(axis, value, step)});
  }
  return ticks;
}

}  // namespace

Axis axis_between(std::string title, double low, double high) {
  double padding = 0.03 * (high - low);
  if (padding <= 1e-14 * std::abs(high)) padding = high == 0 ? 1 : 0.1 * std::abs(high);
  return {
      .title = std::move(title), .low = low - padding, .high = high + padding, .is_share = false};
}

std::vector<Tick> x_ticks(const Chart& chart) { return ticks_on(chart.x, kPlotLeft, kPlotSide); }
std::vector<Tick> y_ticks(const Chart& chart) { return ticks_on(chart.y, kPlotBottom, -kPlotSide); }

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

}  // namespace karush::cli::html
