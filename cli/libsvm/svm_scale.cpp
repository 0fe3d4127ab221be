#include <algorithm>
#include <cmath>
#include <iostream>

#include "base/files.h"
#include "input.h"
#include "libsvm/ranges.h"
#include "libsvm/tools.h"
#include "report.h"

namespace karush::cli {
namespace {

constexpr const char* kScaleHelp = R"(Usage: svm-scale [options] data_file
  -l X     the features' lower limit [-1]
  -u X     the features' upper limit [1]
  -y X X   the labels' lower and upper limits [labels stay as they are]
  -s FILE  save the ranges
  -r FILE  take the ranges and the limits from a file
Example: svm-scale -s ranges train.svm > train.scaled; svm-scale -r ranges test.svm > test.scaled
)";

using Entry = std::pair<std::int64_t, double>;

/// Prints the rows, and returns how many values that took.
std::size_t print_rows(const LibsvmData& data, const Scaling& scaling) {
  std::vector<Entry> images_of_zero;
  for (const auto& [index, range] : scaling.features) {
    const double image = range.map(0, scaling.to);
    if (image != 0) images_of_zero.emplace_back(index, image);
  }
  const SparseMatrix& rows = data.rows;
  std::size_t printed = 0;
  std::vector<Entry> given;
  std::vector<Entry> all;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    given.clear();
    for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      const auto feature = scaling.features.find(rows.indices[k] + data.first_index);
      if (feature == scaling.features.end()) continue;
      given.emplace_back(feature->first, feature->second.map(rows.values[k], scaling.to));
    }
    all.clear();
    std::ranges::set_union(given, images_of_zero, std::back_inserter(all), {}, &Entry::first,
                           &Entry::first);
    const double label = data.labels[i];
    std::string line =
        text("{:.17g} ", scaling.labels_to ? scaling.labels.map(label, *scaling.labels_to) : label);
    for (const auto& [index, value] : all) {
      require(std::isfinite(value), "row {}, index {}: the scaled value is too large for float64",
              i + 1, index);
      if (value != 0) line += text("{}:{:g} ", index, value);
      printed += value != 0;
    }
    std::cout << line << '\n';
  }
  return printed;
}

void restore(const std::string& path, Scaling& scaling) {
  const std::map<std::int64_t, Range> present = scaling.features;
  Input input(path);
  read_scaling(input, input.name(), scaling);
  std::vector<std::string> unknown;
  for (const auto& [index, range] : present) {
    if (!scaling.features.contains(index)) unknown.push_back(text("{}", index));
  }
  if (!unknown.empty())
    warn(text("{} has no range for index {}; left out", path, join_some(unknown)));
}

}  // namespace

void svm_scale(Flags flags) {
  Scaling scaling;
  std::string save_to;
  std::string restore_from;
  while (const std::optional<std::string> flag = flags.next(kScaleHelp)) {
    if (flag == "-l" || flag == "-u") {
      (flag == "-l" ? scaling.to.low : scaling.to.high) = flags.number();
    } else if (flag == "-y") {
      const Range range{.low = flags.number(), .high = flags.number()};
      require(range.low < range.high, "-y takes a lower limit, and then a higher one");
      scaling.labels_to = range;
    } else if (flag == "-s" || flag == "-r") {
      (flag == "-s" ? save_to : restore_from) = flags.word();
    } else {
      flags.refuse_unknown();
    }
  }
  const std::string path = flags.files(1, 1, kScaleHelp)[0];
  require(scaling.to.low < scaling.to.high, "-l must be below -u");
  require(save_to.empty() || restore_from.empty(), "-s and -r cannot be used together");
  require_different_files(path, save_to);
  if (!save_to.empty()) require_writable(save_to);

  const LibsvmData data = read_rows(path, {});
  const auto [lowest, highest] = std::ranges::minmax(data.labels);
  scaling.labels = {.low = lowest, .high = highest};
  scaling.features = measure_features(data);
  if (!restore_from.empty()) restore(restore_from, scaling);
  if (!save_to.empty()) write_file(save_to, format_scaling(scaling));
  const std::size_t printed = blaming(path, [&] { return print_rows(data, scaling); });
  if (printed > data.rows.values.size() && scaling.to.low != 0) {
    warn(text("the {} non-zeros have become {}; -l 0 keeps data that is never negative sparse",
              data.rows.values.size(), printed));
  }
}

}  // namespace karush::cli
