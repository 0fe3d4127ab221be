#include "svm/model/device.h"

#include <array>

#include "backends/cuda/cuda.h"
#include "base/enum_names.h"
#include "svm/formulations/options.h"

namespace karush {

Device parse_device(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames{"cpu", "cuda"};
  return parse_enum<Device>("device", kNames, name);
}

void check_device(Device device, const SvmOptions& options) {
  if (device == Device::cpu) return;
  require(!is_linear_formulation(options), "{} runs on the device cpu alone",
          to_string(options.formulation));
  require(options.kernel.type != KernelType::precomputed,
          "a precomputed kernel leaves a GPU nothing to compute; use the device cpu");
  cuda::require_device();
}

}  // namespace karush
