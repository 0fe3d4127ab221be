#include "io/libsvm/libsvm_scaling.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/numbers.h"
#include "base/text.h"

namespace karush {
namespace {

std::optional<std::string_view> next_filled_line(LineReader& lines) {
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!trimmed(*line).empty()) return trimmed(*line);
  }
  return std::nullopt;
}

/// The line's `count` numbers, of which the last two are a range.
std::vector<double> parse_scaling_line(LineReader& lines, std::optional<std::string_view> line,
                                       std::size_t count) {
  if (!line) lines.refuse("the file is cut short");
  std::vector<double> numbers = with_context(text("{}, line {}", lines.name(), lines.number()),
                                             [&] { return parse_numbers(*line); });
  if (numbers.size() != count) lines.refuse("expected {} numbers, not {}", count, numbers.size());
  if (numbers[count - 2] > numbers[count - 1]) lines.refuse("the range ends below its start");
  return numbers;
}

ValueRange read_value_range(LineReader& lines) {
  const std::vector<double> ends = parse_scaling_line(lines, next_filled_line(lines), 2);
  return {.low = ends[0], .high = ends[1]};
}

}  // namespace

void measure_ranges(const LibsvmData& data, LibsvmScaling& scaling) {
  const auto [lowest, highest] = std::ranges::minmax(data.labels);
  scaling.labels = {.low = lowest, .high = highest};
  struct Seen {
    ValueRange range{.low = kInfinity, .high = -kInfinity};
    std::size_t rows = 0;
  };
  std::unordered_map<std::int32_t, Seen> columns;
  for (std::size_t k = 0; k < data.rows.values.size(); ++k) {
    auto& [range, rows] = columns[data.rows.indices[k]];
    range = {std::min(range.low, data.rows.values[k]), std::max(range.high, data.rows.values[k])};
    ++rows;
  }
  for (auto [column, seen] : columns) {
    ValueRange& range = seen.range;
    if (seen.rows < data.rows.rows()) range = {std::min(range.low, 0.0), std::max(range.high, 0.0)};
    if (range.low != range.high) scaling.features[column + data.first_index] = range;
  }
}

std::size_t write_scaled_rows(std::ostream& stream, const LibsvmData& data,
                              const LibsvmScaling& scaling) {
  using Pair = std::pair<std::int64_t, double>;
  std::vector<Pair> images_of_zero;
  for (const auto& [index, range] : scaling.features) {
    const double image = range.map(0, scaling.to);
    if (image != 0) images_of_zero.emplace_back(index, image);
  }
  const SparseMatrix& rows = data.rows;
  std::size_t written = 0;
  std::vector<Pair> given;
  std::vector<Pair> all;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    given.clear();
    for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      const auto feature = scaling.features.find(rows.indices[k] + data.first_index);
      if (feature == scaling.features.end()) continue;
      given.emplace_back(feature->first, feature->second.map(rows.values[k], scaling.to));
    }
    all.clear();
    std::ranges::set_union(given, images_of_zero, std::back_inserter(all), {}, &Pair::first,
                           &Pair::first);
    const double label = data.labels[i];
    std::string line =
        text("{:.17g} ", scaling.labels_to ? scaling.labels.map(label, *scaling.labels_to) : label);
    for (const auto& [index, value] : all) {
      require(std::isfinite(value), "row {}, index {}: the scaled value is too large for float64",
              i + 1, index);
      if (value != 0) line += text("{}:{:g} ", index, value);
      written += value != 0;
    }
    stream << line << '\n';
  }
  return written;
}

std::string format_scaling(const LibsvmScaling& scaling) {
  const auto line = [](const ValueRange& range) {
    return text("{:.17g} {:.17g}\n", range.low, range.high);
  };
  std::string file =
      scaling.labels_to ? "y\n" + line(*scaling.labels_to) + line(scaling.labels) : "";
  file += "x\n" + line(scaling.to);
  for (const auto& [index, range] : scaling.features) file += text("{} {}", index, line(range));
  return file;
}

void read_scaling(std::istream& stream, const std::string& name, LibsvmScaling& scaling) {
  LineReader lines(stream, name);
  std::string section = lower_case(next_filled_line(lines).value_or(""));
  if (section == "y") {
    scaling.labels_to = read_value_range(lines);
    scaling.labels = read_value_range(lines);
    section = lower_case(next_filled_line(lines).value_or(""));
  }
  if (section != "x") lines.refuse("expected the x of a file from svm-scale -s");
  scaling.to = read_value_range(lines);
  scaling.features.clear();
  while (const std::optional<std::string_view> line = next_filled_line(lines)) {
    const std::vector<double> numbers = parse_scaling_line(lines, line, 3);
    const double index = numbers[0];
    if (index < 0 || index >= kMaxColumns || index != std::floor(index)) {
      lines.refuse("the index {} is not a whole number from 0 to {}", index, kMaxColumns - 1);
    }
    if (numbers[1] == numbers[2]) continue;
    const ValueRange range{.low = numbers[1], .high = numbers[2]};
    if (!scaling.features.emplace(static_cast<std::int64_t>(index), range).second) {
      lines.refuse("index {} appears twice", index);
    }
  }
}

}  // namespace karush
