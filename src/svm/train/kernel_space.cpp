#include "svm/train/kernel_space.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "backends/cuda/cuda.h"
#include "base/numbers.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"

namespace karush {
namespace {

/// Whether, on a sample of the points, βᵀKβ is negative for some β that sums to 0, by more than the
/// values' rounding to float32 can explain.
bool shows_negative_curvature(const Gram& gram, std::size_t points, ThreadPool& pool) {
  constexpr std::size_t kSample = 4 * simd::kPanelWidth<double>;
  const std::vector<Index> sample = evenly_spaced(all_indices(points), kSample);
  const auto size = std::ssize(sample);
  Buffer<double> tile(sample.size() * kSample);
  gram.fill(sample, simd::Block<double>{tile.data(), sample.size(), kSample, kSample}, pool);
  Eigen::MatrixXd kernel = Eigen::MatrixXd::Map(tile.data(), kSample, size).topRows(size);
  const double rounding = 16 * kEpsilon<float> * kernel.norm();
  kernel.rowwise() -= Eigen::RowVectorXd(kernel.colwise().mean());
  kernel.colwise() -= Eigen::VectorXd(kernel.rowwise().mean());
  kernel.diagonal().array() += rounding;
  return rounding > 0 && kernel.llt().info() != Eigen::Success;
}

}  // namespace

double default_gamma(const Kernel& kernel, const Moments& moments, std::size_t columns) {
  const double variance = variance_of(moments, columns);
  const double spread =
      static_cast<double>(columns) * (takes_overlaps(kernel) ? std::sqrt(variance) : variance);
  if (!std::isfinite(spread)) refuse_overflow();
  return std::isnormal(spread) ? 1 / spread : 1;
}

SvmOptions with_gamma(SvmOptions options, const TrainingSet& set, ThreadPool& pool) {
  if (options.kernel.gamma || !has_gamma(options.kernel)) return options;
  const MatrixView& rows = set.data.rows;
  options.kernel.gamma =
      default_gamma(options.kernel, moments_of(rows, set.sample_weights, pool), rows.columns());
  return options;
}

KernelSpace::KernelSpace(const TrainingSet& set, const SvmOptions& options, ThreadPool& pool,
                         bool portable)
    : points(find_distinct_rows(set.data.rows, set.sample_weights, pool)) {
  const auto make = pool.device() == Device::cuda ? cuda::make_gram : make_gram;
  const GramUse use{.balanced = traits_of(options.formulation).purpose != Purpose::novelty,
                    .portable = portable};
  gram = make(set.data.rows, points.first, options.kernel, use, pool);
  is_indefinite = options.kernel.type == KernelType::precomputed
                      ? shows_negative_curvature(*gram, points.first.size(), pool)
                      : karush::is_indefinite(options.kernel);
}

}  // namespace karush
