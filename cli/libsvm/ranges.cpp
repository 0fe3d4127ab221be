#include "libsvm/ranges.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/numbers.h"
#include "base/text.h"

namespace karush::cli {
namespace {

std::optional<std::string_view> next_filled(LineReader& lines) {
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!trimmed(*line).empty()) return trimmed(*line);
  }
  return std::nullopt;
}

/// The line's `count` numbers, of which the last two are a range.
std::vector<double> parse_line(LineReader& lines, std::optional<std::string_view> line,
                               std::size_t count) {
  if (!line) lines.refuse("the file is cut short");
  std::vector<double> numbers = blaming(text("{}, line {}", lines.name(), lines.number()),
                                        [&] { return parse_numbers(*line); });
  if (numbers.size() != count) lines.refuse("expected {} numbers, not {}", count, numbers.size());
  if (numbers[count - 2] > numbers[count - 1]) lines.refuse("the range ends below its start");
  return numbers;
}

Range read_range(LineReader& lines) {
  const std::vector<double> ends = parse_line(lines, next_filled(lines), 2);
  return {.low = ends[0], .high = ends[1]};
}

}  // namespace

std::map<std::int64_t, Range> measure_features(const LibsvmData& data) {
  struct Seen {
    Range range{.low = kInfinity, .high = -kInfinity};
    std::size_t rows = 0;
  };
  std::unordered_map<std::int32_t, Seen> columns;
  for (std::size_t k = 0; k < data.rows.values.size(); ++k) {
    auto& [range, rows] = columns[data.rows.indices[k]];
    range = {std::min(range.low, data.rows.values[k]), std::max(range.high, data.rows.values[k])};
    ++rows;
  }
  std::map<std::int64_t, Range> features;
  for (auto [column, seen] : columns) {
    Range& range = seen.range;
    if (seen.rows < data.rows.rows()) range = {std::min(range.low, 0.0), std::max(range.high, 0.0)};
    if (range.low != range.high) features[column + data.first_index] = range;
  }
  return features;
}

std::string format_scaling(const Scaling& scaling) {
  const auto line = [](const Range& range) {
    return text("{:.17g} {:.17g}\n", range.low, range.high);
  };
  std::string file =
      scaling.labels_to ? "y\n" + line(*scaling.labels_to) + line(scaling.labels) : "";
  file += "x\n" + line(scaling.to);
  for (const auto& [index, range] : scaling.features) file += text("{} {}", index, line(range));
  return file;
}

void read_scaling(std::istream& stream, const std::string& name, Scaling& scaling) {
  LineReader lines(stream, name);
  std::string section = lower_case(next_filled(lines).value_or(""));
  if (section == "y") {
    scaling.labels_to = read_range(lines);
    scaling.labels = read_range(lines);
    section = lower_case(next_filled(lines).value_or(""));
  }
  if (section != "x") lines.refuse("expected the x of a file from svm-scale -s");
  scaling.to = read_range(lines);
  scaling.features.clear();
  while (const std::optional<std::string_view> line = next_filled(lines)) {
    const std::vector<double> numbers = parse_line(lines, line, 3);
    const double index = numbers[0];
    if (index < 0 || index >= kMaxColumns || index != std::floor(index)) {
      lines.refuse("the index {} is not a whole number from 0 to {}", index, kMaxColumns - 1);
    }
    if (numbers[1] == numbers[2]) continue;
    const Range range{.low = numbers[1], .high = numbers[2]};
    if (!scaling.features.emplace(static_cast<std::int64_t>(index), range).second) {
      lines.refuse("index {} appears twice", index);
    }
  }
}

}  // namespace karush::cli
