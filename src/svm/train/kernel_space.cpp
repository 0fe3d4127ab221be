#include "svm/train/kernel_space.h"

#include <cmath>

#include "backends/cuda/cuda.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"

namespace karush {

double default_gamma(const Moments& moments, std::size_t columns) {
  const double spread = static_cast<double>(columns) * variance_of(moments, columns);
  if (!std::isfinite(spread)) refuse_overflow();
  return std::isnormal(spread) ? 1 / spread : 1;
}

SvmOptions with_gamma(SvmOptions options, const TrainingSet& set, ThreadPool& pool) {
  if (options.kernel.gamma || !has_gamma(options.kernel)) return options;
  const MatrixView& rows = set.data.rows;
  options.kernel.gamma = default_gamma(moments_of(rows, set.sample_weights, pool), rows.columns());
  return options;
}

KernelSpace::KernelSpace(const TrainingSet& set, const SvmOptions& options, ThreadPool& pool,
                         bool portable)
    : points(find_distinct_rows(set.data.rows, set.sample_weights, pool)) {
  const auto make = pool.device() == Device::cuda ? cuda::make_gram : make_gram;
  const GramUse use{.balanced = traits_of(options.formulation).purpose != Purpose::novelty,
                    .portable = portable};
  gram = make(set.data.rows, points.first, options.kernel, use, pool);
}

}  // namespace karush
