#include "svm/train/solution.h"

#include <algorithm>

#include "certify/svm_certificate.h"
#include "kernel/functions/kernel.h"

namespace karush {

Levels levels_of(const PerGroup& biases, const SvmOptions& options) {
  const double middle = biases[0] / 2 + biases[1] / 2;
  const double half_gap = biases[0] / 2 - biases[1] / 2;
  switch (options.formulation) {
    case Formulation::nu_svc:
      return {.bias = middle, .scale = -half_gap, .epsilon = 0};
    case Formulation::nu_svr:
      return {.bias = middle, .scale = 1, .epsilon = half_gap};
    case Formulation::svr:
      return {.bias = biases[0], .scale = 1, .epsilon = options.epsilon};
    default:
      return {.bias = biases[0], .scale = 1, .epsilon = 0};
  }
}

PerGroup biases_of(const Levels& levels, const SvmOptions& options) {
  switch (options.formulation) {
    case Formulation::nu_svc:
      return {levels.bias - levels.scale, levels.bias + levels.scale};
    case Formulation::nu_svr:
      return {levels.bias + levels.epsilon, levels.bias - levels.epsilon};
    default:
      return {levels.bias, 0};
  }
}

double dual_tolerance(const Task& task, const PerGroup& biases, const SvmOptions& options) {
  const double unit = options.formulation == Formulation::one_class
                          ? task.dual.sums[0]
                          : levels_of(biases, options).scale;
  return options.tol * std::clamp(unit, 0.0, 1.0);
}

Terms terms_of(const Task& task, std::span<const double> beta) {
  Terms terms;
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] != 0) terms.add(task.dual.variables[i].row, beta[i]);
  }
  return terms;
}

Certificate certify(const Task& task, const Solution& solution, const SvmOptions& options) {
  const Status otherwise =
      solution.ending == Status::optimal ? Status::precision_limit : solution.ending;
  Certificate certificate = certify(task.dual, solution.point, solution.biases,
                                    dual_tolerance(task, solution.biases, options), otherwise);
  certificate.convex = is_positive_semidefinite(options.kernel);
  certificate.iterations = solution.steps;
  return certificate;
}

}  // namespace karush
