// Stands in for cuda.cu in a build without CUDA.

#include "backends/cuda/cuda.h"
#include "karush/error.h"

namespace karush::cuda {
namespace {

[[noreturn]] void refuse_absent() {
  throw Error(
      "this karush was built without CUDA; build it with -DKARUSH_CUDA=ON, or use the device cpu");
}

}  // namespace

void require_device() { refuse_absent(); }

int current_device() { refuse_absent(); }

std::unique_ptr<Gram> make_gram(const MatrixView& /*matrix*/, std::span<const Index> /*rows*/,
                                const Kernel& /*kernel*/, GramUse /*use*/, ThreadPool& /*pool*/) {
  refuse_absent();
}

std::unique_ptr<DecisionFunctions> make_decision_functions(
    EncodedRows<double> /*rows*/, const std::vector<FunctionGroup>& /*groups*/,
    ThreadPool& /*pool*/) {
  refuse_absent();
}

}  // namespace karush::cuda
