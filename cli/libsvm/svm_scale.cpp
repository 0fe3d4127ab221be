#include <iostream>

#include "base/files.h"
#include "input.h"
#include "io/libsvm/libsvm_scaling.h"
#include "libsvm/tools.h"
#include "report.h"
#include "utf8_path.h"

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

void restore(const std::string& path, LibsvmScaling& scaling) {
  const std::map<std::int64_t, ValueRange> present = scaling.features;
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
  LibsvmScaling scaling;
  std::string save_to;
  std::string restore_from;
  while (const std::optional<std::string> flag = flags.next(kScaleHelp)) {
    if (flag == "-l" || flag == "-u") {
      (flag == "-l" ? scaling.to.low : scaling.to.high) = flags.number();
    } else if (flag == "-y") {
      const ValueRange range{.low = flags.number(), .high = flags.number()};
      require(range.is_proper(), "-y takes a lower limit, and then a higher one");
      scaling.labels_to = range;
    } else if (flag == "-s" || flag == "-r") {
      (flag == "-s" ? save_to : restore_from) = flags.word();
    } else {
      flags.refuse_unknown();
    }
  }
  const std::string path = flags.files(1, 1, kScaleHelp)[0];
  require(scaling.to.is_proper(), "-l must be below -u, and both finite");
  require(save_to.empty() || restore_from.empty(), "-s and -r cannot be used together");
  require_different_files(path, save_to);
  if (!save_to.empty()) require_writable(utf8_path(save_to));

  const LibsvmData data = read_rows(path, {});
  measure_ranges(data, scaling);
  if (!restore_from.empty()) restore(restore_from, scaling);
  if (!save_to.empty()) write_file(utf8_path(save_to), format_scaling(scaling));
  const std::size_t printed =
      with_context(path, [&] { return write_scaled_rows(std::cout, data, scaling); });
  if (printed > data.rows.values.size() && scaling.to.low != 0) {
    warn(text("the {} non-zeros have become {}; -l 0 keeps data that is never negative sparse",
              data.rows.values.size(), printed));
  }
}

}  // namespace karush::cli
