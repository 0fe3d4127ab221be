#include "svm/train/solution.h"

#include <algorithm>

#include "certify/svm_certificate.h"
#include "kernel/functions/kernel.h"

namespace karush {

double dual_tolerance(const Task& task, const PerGroup& biases, const SvmOptions& options) {
  const double unit = task.unit * definition_of(options.formulation).levels(biases, options).scale;
  return options.tol * std::clamp(unit, 0.0, 1.0);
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

bool is_optimal_under(double factor, const Task& task, Solution solution,
                      const SvmOptions& options) {
  solution.point.rounding *= factor;
  solution.point.misfit *= std::max(factor, 1.0);
  return certify(task, solution, options).status == Status::optimal;
}

}  // namespace karush
