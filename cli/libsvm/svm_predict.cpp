#include <iostream>

#include "base/files.h"
#include "input.h"
#include "io/libsvm/libsvm_model.h"
#include "io/libsvm/libsvm_predictions.h"
#include "libsvm/tools.h"
#include "rows.h"
#include "utf8_path.h"

namespace karush::cli {
namespace {

constexpr const char* kPredictHelp =
    R"(Usage: svm-predict [options] test_file model_file output_file
  -b 0|1  also write probabilities [0]
  -q      print errors alone
Example: svm-predict -b 1 test.svm train.model labels.txt
)";

}  // namespace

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
  Input input(files[1]);
  // To LIBSVM, index 0 is a feature like any other.
  const Model model = read_libsvm_model(input, input.name(), 0);
  LibsvmPredictions predictions =
      with_context(files[1], [&] { return LibsvmPredictions(model, probability); });
  const auto source = RowSource::open(files[0], model, {});
  AtomicFile file(utf8_path(files[2]));
  file.write(predictions.heading());
  source->for_each_batch(model, [&](const Batch& batch) {
    file.write(
        predictions.add(batch.labels, DecisionValues(model, batch, source->name(), {}).all()));
  });
  file.commit();
  if (!quiet) std::cout << predictions.summary();
}

}  // namespace karush::cli
