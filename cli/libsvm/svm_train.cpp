#include <algorithm>
#include <iostream>

#include "base/files.h"
#include "input.h"
#include "io/libsvm/libsvm_model.h"
#include "io/libsvm/libsvm_tools.h"
#include "libsvm/tools.h"
#include "report.h"
#include "svm/formulations/formulation.h"

namespace karush::cli {
namespace {

constexpr const char* kTrainHelp = R"(Usage: svm-train [options] training_set_file [model_file]
  -s N    0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR [0]
  -t N    0 linear, 1 polynomial, 2 RBF, 3 sigmoid, 4 precomputed [2]
  -d N    the polynomial's degree [3]
  -g X    the kernel's gamma [1 / features]
  -r X    the constant in the polynomial and the sigmoid [0]
  -c X    C, the price of slack [1]
  -n X    nu [0.5]
  -p X    the error that epsilon-SVR ignores [0.1]
  -m X    the most MB of kernel values [100]
  -e X    the largest KKT violation that is optimal [0.001]
  -h 0|1  shrinking [1]
  -b 0|1  also fit probabilities [0]
  -wI X   multiply C by X for the class labelled I, in C-SVC [1]
  -v N    cross-validate on N folds, and write no model
  -q      print results and errors alone
Example: svm-train -c 32 -g 0.0078125 -w-1 2 train.svm train.model
)";

struct Request {
  SvmOptions options{.cache_size = 100};
  bool probability = false;
  bool quiet = false;
  std::size_t folds = 0;
  /// Checked only if the kernel uses it.
  double degree = 3;
};

void parse_flag(const std::string& flag, Flags& flags, Request& request) {
  SvmOptions& options = request.options;
  const std::map<std::string, double*> numbers{
      {"-r", &options.kernel.coef0}, {"-c", &options.C},          {"-n", &options.nu},
      {"-p", &options.epsilon},      {"-m", &options.cache_size}, {"-e", &options.tol},
      {"-d", &request.degree}};
  if (numbers.contains(flag)) {
    *numbers.at(flag) = flags.number();
  } else if (flag == "-s") {
    options.formulation = kLibsvmTypes.at(flags.whole(0, 4));
  } else if (flag == "-t") {
    options.kernel.type = kLibsvmKernels.at(flags.whole(0, 4));
  } else if (flag == "-g") {
    options.kernel.gamma = flags.number();
  } else if (flag == "-h") {
    options.shrinking = flags.whole(0, 1) == 1;
  } else if (flag == "-b") {
    options.probability = request.probability = flags.whole(0, 1) == 1;
  } else if (flag == "-v") {
    request.folds = flags.whole(2, kMaxRows);
  } else if (flag == "-q") {
    request.quiet = true;
  } else if (const auto label = parse_finite(flag.substr(2)); flag[1] == 'w' && label) {
    options.class_weight.try_emplace(*label, 1).first->second *= flags.number();
  } else {
    flags.refuse_unknown();
  }
}

/// Drops the weights of labels that no row has, and refuses labels that a model file cannot hold.
void check_labels(Request& request, const LibsvmData& data, const std::string& name) {
  SvmOptions& options = request.options;
  std::erase_if(options.class_weight, [&](const auto& weight) {
    const bool absent = std::ranges::count(data.labels, weight.first) == 0;
    if (absent) warn(text("-w{} is ignored, as no row has that label", weight.first));
    return absent;
  });
  if (!is_classifier(options) || request.folds > 0) return;
  if (const auto odd = std::ranges::find_if_not(data.labels, is_libsvm_label);
      odd != data.labels.end()) {
    refuse("{}: a LIBSVM model's labels are 32-bit integers, and {} is not; karush train takes any",
           name, *odd);
  }
}

}  // namespace

void svm_train(Flags flags) {
  Request request;
  while (const std::optional<std::string> flag = flags.next(kTrainHelp))
    parse_flag(*flag, flags, request);
  const std::span<const std::string> files = flags.files(1, 2, kTrainHelp);
  const std::string output =
      files.size() > 1 ? files[1] : utf8_path(files[0]).filename().string() + ".model";
  require_different_files(files[0], output);
  if (request.folds == 0) {
    require_no_data_at(output);
    prepare_output(output);
  }
  const bool precomputed = request.options.kernel.type == KernelType::precomputed;
  if (request.options.kernel.type == KernelType::poly) {
    request.options.kernel.degree =
        static_cast<int>(Flags::whole("-d", request.degree, 0, 1 << 30));
  }
  Input input(files[0]);
  const LibsvmTrainingRows rows = read_libsvm_training_rows(input, input.name(), precomputed);
  const LibsvmData& data = rows.data;
  request.options = with_libsvm_defaults(request.options, data);
  check_labels(request, data, files[0]);
  check_options(request.options);
  if (request.folds > 0) {
    const std::size_t folds = std::min(request.folds, data.labels.size());
    if (folds < request.folds) warn("there are more folds than rows, so each row is one fold");
    std::cout << with_context(
        files[0], [&] { return cross_validate_as_libsvm(data.dataset(), request.options, folds); });
    return;
  }

  const Model model = with_context(
      files[0], [&] { return train_as_libsvm(rows, request.options, request.probability); });
  catch_interrupts();
  if (request.probability && request.options.formulation == Formulation::one_class &&
      data_of(model).libsvm.density_marks.empty()) {
    warn("the model has no probabilities, as fewer than five rows are inside or outside");
  }
  write_file(utf8_path(output), to_libsvm_model(model));
  if (!request.quiet) std::cout << describe_libsvm_fit(model, data);
  if (const Status status = model.certificate().status; !is_solved(status)) {
    warn(text("{} is saved, but is not optimal: {}", output, to_string(status)));
  }
}

}  // namespace karush::cli
