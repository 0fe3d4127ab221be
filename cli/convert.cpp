#include "base/files.h"
#include "base/require.h"
#include "commands.h"
#include "input.h"
#include "io/libsvm_model.h"

namespace karush::cli {

ExitCode run(const ConvertArguments& arguments, const CommonArguments& /*common*/) {
  require_different_files(arguments.input, arguments.output);
  require_no_data_at(arguments.output);
  const Model model = read_model(arguments.input);
  if (is_libsvm_model(start_of(arguments.input))) {
    model.save(arguments.output);
  } else {
    write_file(arguments.output, blaming(arguments.input, [&] { return to_libsvm_model(model); }));
  }
  return ExitCode::success;
}

}  // namespace karush::cli
