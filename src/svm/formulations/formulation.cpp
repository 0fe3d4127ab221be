#include "svm/formulations/formulation.h"

#include <array>
#include <cmath>

#include "backends/cuda/cuda.h"
#include "base/text.h"
#include "kernel/functions/kernel.h"

namespace karush {

bool is_classifier(const SvmOptions& options) {
  return traits_of(options.formulation).purpose == Purpose::classification;
}

bool is_regressor(const SvmOptions& options) {
  return traits_of(options.formulation).purpose == Purpose::regression;
}

bool is_hard_margin(const SvmOptions& options) {
  return traits_of(options.formulation).has_hard_margin && options.C == kHardMargin;
}

bool is_linear_formulation(const SvmOptions& options) {
  return traits_of(options.formulation).is_linear;
}

bool keeps_rows(const SvmOptions& options) {
  return options.kernel.type != KernelType::precomputed && !is_linear_formulation(options);
}

void check_options(const SvmOptions& options) {
  check_kernel(options.kernel);
  require(options.C > 0, "C must be more than 0, not {}", options.C);
  require(std::isfinite(options.C) || is_hard_margin(options),
          "C must be finite for {}; only svc has a hard margin", to_string(options.formulation));
  require(options.nu > 0 && options.nu <= 1, "nu must be more than 0 and at most 1, not {}",
          options.nu);
  require(options.epsilon >= 0 && std::isfinite(options.epsilon),
          "epsilon must be finite and 0 or more, not {}", options.epsilon);
  require(options.tol > 0 && std::isfinite(options.tol),
          "tol must be finite and more than 0, not {}", options.tol);
  require(options.cache_size > 0, "cache_size must be more than 0, not {}", options.cache_size);
  require(is_classifier(options) || (options.class_weight.empty() && !options.balance_classes),
          "class weights need a classifier, and {} is none", to_string(options.formulation));
  require(is_classifier(options) || !options.probability,
          "probabilities need a classifier, and {} is none", to_string(options.formulation));
  if (is_linear_formulation(options)) {
    require(options.kernel.type == KernelType::linear, "{} needs the linear kernel",
            to_string(options.formulation));
  } else {
    require(!options.squared_loss && options.fit_intercept,
            "only linear_svc and linear_svr can square the loss or do without the intercept");
  }
  require(!options.l1_penalty ||
              (options.formulation == Formulation::linear_svc && options.squared_loss),
          "the L1 penalty needs linear_svc with the squared hinge loss");
  for (const auto& [label, weight] : options.class_weight) {
    require(weight >= 0 && std::isfinite(weight),
            "the weight of class {} must be finite and 0 or more, not {}", label, weight);
  }
}

bool labels_by_probability(const SvmOptions& options) {
  const bool has_costs = options.balance_classes || !options.class_weight.empty();
  return options.probability && (options.predict_by == PredictBy::automatic
                                     ? !has_costs
                                     : options.predict_by == PredictBy::probability);
}

constexpr std::array<std::string_view, 3> kPredictByNames{"auto", "votes", "probability"};

PredictBy parse_predict_by(std::string_view name) {
  return parse_enum<PredictBy>("predict_by", kPredictByNames, name);
}

std::string_view to_string(PredictBy rule) {
  return kPredictByNames.at(static_cast<std::size_t>(rule));
}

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
