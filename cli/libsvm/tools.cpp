#include "libsvm/tools.h"

#include <iostream>

#include "base/files.h"
#include "base/text.h"
#include "commands.h"
#include "input.h"
#include "io/libsvm/libsvm_model.h"
#include "io/libsvm/libsvm_tools.h"
#include "io/model/model_file.h"
#include "report.h"
#include "rows.h"

namespace karush::cli {
namespace {

constexpr const char* kPredictHelp =
    R"(Usage: svm-predict [options] test_file model_file output_file
  -b 0|1  also write probabilities [0]
  -q      print errors alone
Example: svm-predict -b 1 test.svm train.model labels.txt
)";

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

std::optional<ExitCode> run_libsvm_tool(const std::vector<std::string>& command_line) {
  for (std::size_t i = 0; i < std::min<std::size_t>(command_line.size(), 2); ++i) {
    for (const LibsvmTool& tool : kLibsvmTools) {
      if (utf8_path(command_line[i]).stem() != tool.name) continue;
      try {
        tool.run(Flags(std::span(command_line).subspan(i + 1)));
        flush_output();
        return ExitCode::success;
      } catch (const Usage& usage) {
        std::cout << usage.what();
        return usage.asked ? ExitCode::success : ExitCode::failure;
      } catch (const InputError& error) {
        return complain(error.what(), ExitCode::failure);  // LIBSVM's one code for every error.
      }
    }
  }
  return std::nullopt;
}

void svm_predict(Flags flags) {
  bool probability = false;
  bool quiet = false;
  while (const std::optional<std::string> flag = flags.next(kPredictHelp)) {
    if (flag == "-b") {
      probability = flags.whole(0, 1) == 1;
    } else if (flag == "-q") {
      quiet = true;
    } else {
      flags.refuse_unknown();
    }
  }
  const std::span<const std::string> files = flags.files(3, 3, kPredictHelp);
  require_different_files(files[0], files[2]);
  require_different_files(files[1], files[2]);
  require_no_model_at(files[2]);
  Input input(files[1]);
  // To LIBSVM, index 0 is a feature like any other.
  const Model model = read_libsvm_model(input, input.name(), 0);
  LibsvmPredictions predictions =
      with_context(files[1], [&] { return LibsvmPredictions(model, probability); });
  const auto source = RowSource::open(files[0], model, {});
  AtomicFile file(utf8_path(files[2]));
  file.write(predictions.heading());
  source->for_each_batch({}, [&](const Batch& batch, std::span<const double> values) {
    file.write(predictions.add(batch.labels, values));
  });
  file.commit();
  if (!quiet) std::cout << predictions.summary();
}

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
  require_no_model_at(save_to);
  if (!save_to.empty()) require_writable(utf8_path(save_to));

  Input input(path);
  const LibsvmData data = read_libsvm(input, input.name(), {});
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

ExitCode run(const ConvertArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.input, arguments.output);
  require_only_a_model_at(utf8_path(arguments.output));
  prepare_output(arguments.output);
  std::string bytes = read_model_bytes(arguments.input);
  const bool from_libsvm = is_libsvm_model(bytes);
  const Model model = parse_model(std::move(bytes), arguments.input);
  const std::string converted = with_context(
      arguments.input, [&] { return from_libsvm ? model.to_bytes() : to_libsvm_model(model); });
  // A new copy of the training rows is as private as the old one.
  const bool is_new = !std::filesystem::exists(utf8_path(arguments.output));
  write_file(utf8_path(arguments.output), converted, utf8_path(is_new ? arguments.input : ""));
  const char* format = from_libsvm ? "karush" : "LIBSVM";
  Report report;
  report.add("model", arguments.output, "model", arguments.output);
  report.add("format", format, "format", format);
  report.print(std::cout, common);
  return ExitCode::success;
}

}  // namespace karush::cli
