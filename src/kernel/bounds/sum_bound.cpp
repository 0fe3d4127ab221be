#include "kernel/bounds/sum_bound.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "simd/dispatch.h"

namespace karush {
namespace {

constexpr double kRoundoff = kEpsilon<float> / 2;
constexpr double kAllowance = 1.02;
/// More than float32 loses to underflow in an argument or a value, and than its least exponential.
constexpr double kUnderflow = 1e-15;

constexpr std::size_t kSliceRows = 384;
constexpr std::size_t kBlockColumns = simd::kPanelWidth<float>;
using BlockProduct = Eigen::Matrix<float, kBlockColumns, kBlockColumns>;

/// Adds ΔᵀΔ to `sum`, where Δ = Z − Z̃ on the columns from `begin` up to `end`.
void add_error_products(const RowSource::Selection<double>& exact,
                        const RowSource::Selection<float>& quantised, std::size_t begin,
                        std::size_t end, Eigen::MatrixXd& sum) {
  constexpr std::size_t kRun = 96;
  Buffer<float> run;
  assign_zeros(run, kRun * kBlockColumns);
  Buffer<float> transposed(run.size());
  Buffer<float> product(kBlockColumns * kBlockColumns);
  std::array<std::int16_t, kBlockColumns> integers{};
  std::array<simd::Entries<float>, kBlockColumns> lines{};
  for (std::size_t first = 0; first < exact.members.size(); first += kRun) {
    const std::size_t count = std::min(kRun, exact.members.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const EncodedRow<float>& row = quantised[first + i];
      std::memcpy(integers.data(), row.common.values + begin / 2,
                  (end - begin) * sizeof integers[0]);
      const double* z = exact[first + i].common.values + begin;
      const double step = row.step;
      for (std::size_t j = 0; j < end - begin; ++j)
        run[i * kBlockColumns + j] = static_cast<float>(z[j] - step * integers[j]);
    }
    for (std::size_t j = 0; j < kBlockColumns; ++j) {
      for (std::size_t i = 0; i < kRun; ++i) transposed[j * kRun + i] = run[i * kBlockColumns + j];
      lines[j] = {&transposed[j * kRun], nullptr, count};
    }
    simd::routines<float>().dense_products(
        lines.data(), run.data(), {product.data(), kBlockColumns, kBlockColumns, kBlockColumns});
    sum += BlockProduct::Map(product.data()).cast<double>();
  }
}

/// At least σ². That is at most the sum of those of Δ's blocks of columns, and Gershgorin's theorem
/// bounds each of them.
double squared_spectral_error(const RowSource& source, std::span<const Index> members,
                              ThreadPool& pool) {
  const std::size_t columns = source.encoding()->columns.size();
  std::vector<Eigen::MatrixXd> products(divide_up(columns, kBlockColumns),
                                        Eigen::MatrixXd::Zero(kBlockColumns, kBlockColumns));
  for (std::size_t first = 0; first < members.size(); first += kSliceRows) {
    const auto exact = source.select<double>(slice_of(members, first, kSliceRows), pool);
    const auto rough = source.select<float>(slice_of(members, first, kSliceRows), pool);
    pool.run_ranges(columns, kBlockColumns, [&](std::size_t begin, std::size_t end) {
      add_error_products(exact, rough, begin, end, products[begin / kBlockColumns]);
    });
  }
  double sum = 0;
  for (const Eigen::MatrixXd& product : products)
    sum += product.cwiseAbs().colwise().sum().maxCoeff();
  return sum;
}

}  // namespace

bool has_sum_bound(const Encoding& encoding) {
  // Scattered products, as for the rare words of a text, gain nothing from float32.
  return slope_bound(encoding.kernel, 0, 1) && encoding.has_all_columns &&
         encoding.layout != Layout::differences && encoding.layout != Layout::shorts;
}

/// The square is K(x, x) + K(x̃, x̃) − 2K(x, x̃). A semi-definite kernel of products is a sum of
/// powers of x·z, and for each of them it is largest where x is a longer x̃.
double feature_distance(const Encoding& encoding, const EncodedRow<float>& row) {
  if (!encoding.quantises) return 0;
  const KernelParameters<double> kernel = encoding.parameters<double>();
  const auto k = [&](double argument) { return kernel_value(kernel, kernel.factor * argument); };
  const double norm = std::sqrt(row.squared_norm);
  const double longer = norm + row.error;
  const bool distances = takes_distances(encoding.kernel);
  const double own = distances ? 2 * k(0) : k(norm * norm) + k(longer * longer);
  const double mutual = k(distances ? double{row.error} * row.error : norm * longer);
  return kAllowance *
         std::sqrt(std::abs(own - 2 * mutual) + 64 * (1 + kernel.degree) * kEpsilon<double> * own);
}

SumBound::SumBound(const RowSource& source, std::span<const Index> members, ThreadPool& pool)
    : encoding_(source.encoding().get()) {
  for (std::size_t first = 0; first < members.size(); first += kSliceRows) {
    const auto rough = source.select<float>(slice_of(members, first, kSliceRows), pool);
    for (const Index member : rough.members) {
      const EncodedRow<float>& row = (*rough.rows)[member];
      largest_norm_ = std::max(largest_norm_, std::sqrt(row.squared_norm));
      if (!encoding_->quantises) continue;
      largest_error_ = std::max<double>(largest_error_, row.error);
      spectral_error_ += double{row.error} * row.error;
      norm_error_ += double{row.norm_error} * row.norm_error;
    }
  }
  if (!encoding_->quantises) return;
  // With fewer rows than a block has columns, the Frobenius norm is nearly as good a bound on σ.
  if (members.size() >= kBlockColumns)
    spectral_error_ = std::min(spectral_error_, squared_spectral_error(source, members, pool));
  root_ = std::sqrt(static_cast<double>(members.size()));
  largest_norm_ += largest_error_;
  spectral_error_ = std::sqrt(spectral_error_) + root_ * kUnderflow;
  norm_error_ = std::sqrt(norm_error_);
}

SumBound::Factors SumBound::at(const EncodedRows<float>& rows,
                               std::span<const Index> targets) const {
  // Beyond these, float32 may overflow, or roundings compound.
  constexpr double kLargestNorm = 3e7;
  constexpr std::size_t kMostEntries = 100'000;
  constexpr SlopeBound kNoBound{kInfinity, kInfinity};
  double squared_norm = 0;
  std::size_t entries = 0;
  for (const Index target : targets) {
    squared_norm = std::max(squared_norm, rows[target].squared_norm);
    entries = std::max(entries, rows[target].common.size);
  }
  if (encoding_->quantises) entries = divide_up(encoding_->columns.size(), simd::kQuantisedRun);
  const double norm = std::sqrt(squared_norm);
  if (std::max(norm, largest_norm_) > kLargestNorm || entries > kMostEntries)
    return {.slope = kNoBound, .arguments = 1, .per_norm = 0, .rounding = {}};

  const Kernel& kernel = encoding_->kernel;
  const double factor = std::abs(encoding_->factor);
  const double of_norms = takes_distances(kernel) ? factor : 0;
  const double c = factor + of_norms;
  // r is at most r₀ + r₁·‖x‖.
  const double r0 =
      kUnderflow + 8 * kRoundoff *
                       (takes_distances(kernel) ? factor * largest_norm_ * largest_norm_
                                                : std::abs(kernel.coef0));
  const double r1 =
      kRoundoff * ((8 + static_cast<double>(entries)) * c * largest_norm_ + 8 * of_norms * norm);
  const double worst = r0 + (r1 + c * largest_error_) * norm + of_norms * norm_error_;
  // The other 16 roundings are ample for β and k.
  const double rho = kRoundoff * (kMostTerms + 16.0 + kernel.degree);
  return {.slope = slope_bound(kernel, worst, factor * squared_norm / 4).value_or(kNoBound),
          .arguments = kAllowance * (root_ * r0 + of_norms * norm_error_),
          .per_norm = kAllowance * (root_ * r1 + c * spectral_error_),
          .rounding = {kAllowance * rho * root_, kAllowance * root_ * kUnderflow}};
}

}  // namespace karush
