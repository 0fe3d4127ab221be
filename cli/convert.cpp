#include <iostream>

#include "base/files.h"
#include "base/require.h"
#include "commands.h"
#include "input.h"
#include "io/libsvm/libsvm_model.h"
#include "io/model/model_file.h"
#include "report.h"
#include "utf8_path.h"

namespace karush::cli {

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
