// The bound. Let x̃ and z̃ᵢ be the quantised rows, and K(x, z) = k(t).
//
// 1. By Cauchy-Schwarz in feature space, |f(x) − f(x̃)| ≤ ‖w‖·‖φ(x) − φ(x̃)‖.
// 2. The arguments at x̃ use the exact ‖zᵢ‖², so each is off by eᵢ = ±c·x̃·(zᵢ − z̃ᵢ) + rᵢ. Here c is
//    |factor|, or twice that for a distance, and |rᵢ| ≤ r is float32's rounding. For N rows zᵢ,
//    ‖e‖ ≤ c·‖x̃‖·σ + √N·r, where σ is the spectral norm of Z − Z̃.
// 3. By the mean value theorem, the sum is then off by Σ βᵢ k′(sᵢ) eᵢ ≤ ‖β∘k′‖·‖e‖, with no term of
//    second order left over. The kernel's `slope_bound` gives ‖β∘k′‖ from ‖β∘K‖ and ‖β‖.
// 4. Evaluating k and adding up in float32 costs at most a share ρ of Σ |βᵢKᵢ| ≤ √N·‖β∘K‖.
//
// float64's own error is 2⁻²⁹ times r and ρ for each column and term, and `kAllowance` covers it.

#include "kernel/gram/approximate_functions.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernel/gram/gram.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

constexpr double kRoundoff = kEpsilon<float> / 2;
/// For the rounding in computing the bound itself.
constexpr double kAllowance = 1.01;
/// More than any term, over the largest β, whose square float32 could lose to underflow.
constexpr double kUnderflow = 1e-15;

/// At least the spectral norm of Δ = Z − Z̃. Its square is at most the sum of those of Δ's blocks of
/// columns, and Gershgorin's theorem bounds each of them from ΔᵀΔ.
double spectral_error_of(const EncodedRows<double>& exact, const EncodedRows<float>& quantised,
                         std::span<const Index> members, ThreadPool& pool) {
  constexpr std::size_t kWidth = simd::kPanelWidth<float>;
  constexpr std::size_t kRun = 96;
  const std::size_t columns = exact.encoding()->columns.size();
  std::vector<double> squares(divide_up(columns, kWidth));
  pool.run_ranges(columns, kWidth, [&](std::size_t begin, std::size_t end) {
    using Square = Eigen::Matrix<float, kWidth, kWidth>;
    Buffer<float> run;
    assign_zeros(run, kRun * kWidth);
    Buffer<float> product(kWidth * kWidth);
    Eigen::MatrixXf transposed;
    Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(kWidth, kWidth);
    for (std::size_t first = 0; first < members.size(); first += kRun) {
      const std::size_t count = std::min(kRun, members.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        const EncodedRow<float>& row = quantised[members[first + i]];
        Eigen::Array<std::int16_t, Eigen::Dynamic, 1, 0, kWidth> integers(end - begin);
        std::memcpy(integers.data(), row.common.values + begin / 2,
                    integers.size() * sizeof(std::int16_t));
        const auto z =
            Eigen::ArrayXd::Map(exact[members[first + i]].common.values + begin, end - begin);
        Eigen::ArrayXf::Map(&run[i * kWidth], end - begin) =
            (z - double{row.step} * integers.cast<double>()).cast<float>();
      }
      transposed = Eigen::MatrixXf::Map(run.data(), kWidth, count).transpose();
      std::array<simd::Entries<float>, kWidth> lines;
      for (std::size_t j = 0; j < kWidth; ++j)
        lines[j] = {transposed.col(j).data(), nullptr, count};
      simd::routines<float>().dense_products(lines.data(), run.data(),
                                             {product.data(), kWidth, kWidth, kWidth});
      gram += Square::Map(product.data()).cast<double>();
    }
    squares[begin / kWidth] = gram.cwiseAbs().colwise().sum().maxCoeff();
  });
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0)) + kUnderflow;
}

}  // namespace

std::unique_ptr<ApproximateFunctions> ApproximateFunctions::make(
    const EncodedRows<double>& support, const std::vector<FunctionGroup>& groups,
    std::vector<double> norms, ThreadPool& pool) {
  const Kernel& kernel = support.encoding()->kernel;
  const bool suits = can_quantise(support) && is_positive_semidefinite(kernel) &&
                     slope_bound(kernel, 0, 1) &&
                     std::ranges::all_of(norms, [](double norm) { return std::isfinite(norm); });
  return std::unique_ptr<ApproximateFunctions>(
      suits ? new ApproximateFunctions(support, groups, std::move(norms), pool) : nullptr);
}

ApproximateFunctions::ApproximateFunctions(const EncodedRows<double>& support,
                                           const std::vector<FunctionGroup>& groups,
                                           std::vector<double> norms, ThreadPool& pool)
    : norms_(std::move(norms)) {
  const EncodedRows<float> quantised(support, QuantisedNorm::original, pool);
  encoding_ = quantised.encoding();
  for (const FunctionGroup& source : groups) {
    if (source.rows.empty()) continue;
    Group& group = groups_.emplace_back();
    group.positions = source.positions;
    group.size = static_cast<double>(source.rows.size());
    group.spectral_error = spectral_error_of(support, quantised, source.rows, pool);
    for (const Index row : source.rows) {
      group.largest_norm = std::max(group.largest_norm,
                                    std::sqrt(quantised[row].squared_norm) + quantised[row].error);
      group.largest_error = std::max<double>(group.largest_error, quantised[row].error);
    }
    const auto beta = Eigen::MatrixXd::Map(source.coefficients.data(), source.positions.size(),
                                           source.rows.size());
    group.unit = beta.cwiseAbs().maxCoeff();
    for (const auto& function : beta.rowwise())
      group.lengths.push_back((function / group.unit).norm());
    Eigen::Index first = 0;
    for (Pack<float>& pack : Pack<float>::in_parts(quantised, source.rows, pool)) {
      Part& part = group.parts.emplace_back();
      assign_zeros(part.weights, 2 * beta.rows() * pack.width());
      auto weights = Eigen::MatrixXf::Map(part.weights.data(), pack.width(), 2 * beta.rows())
                         .topRows(pack.size());
      weights.leftCols(beta.rows()) =
          (beta.middleCols(first, pack.size()).transpose() / group.unit).cast<float>();
      weights.rightCols(beta.rows()) = weights.leftCols(beta.rows()).cwiseAbs2();
      first += static_cast<Eigen::Index>(pack.size());
      part.pack = std::move(pack);
    }
  }
}

/// For each row in turn: each function's Σ βK, and then each one's Σ β²K².
void ApproximateFunctions::add_sums(const Group& group, const EncodedRows<float>& rows,
                                    std::span<double> sums, Monitor& monitor) {
  constexpr std::size_t kBatchRows = Pack<float>::kBatchRows;
  constexpr std::size_t kLanes = simd::kMaxLanes<float>;
  const simd::Routines<float>& routines = simd::routines<float>();
  const std::size_t runs = 2 * group.positions.size();
  const std::vector<Index> all = all_indices(rows.size());
  Buffer<float> values(kBatchRows * Pack<float>::kQuantisedPartRows);
  Buffer<float> running(kBatchRows * kLanes);
  for (const Part& part : group.parts) {
    if (should_give_up(Pass::float32, monitor)) return;
    const std::size_t width = part.pack.width();
    for (std::size_t begin = 0; begin < all.size(); begin += kBatchRows) {
      const Pack<float>::Batch batch(
          rows, std::span(all).subspan(begin, std::min(kBatchRows, all.size() - begin)));
      const simd::Block<float> block{values.data(), batch.size, width, width};
      for (std::size_t c = 0; c < width; c += Pack<float>::kPanelWidth)
        part.pack.evaluate(batch, c, &values[c], width);
      for (std::size_t j = 0; j < runs; ++j) {
        if (2 * j == runs) {
          auto kernel = Eigen::ArrayXf::MapAligned(values.data(), batch.size * width);
          kernel = kernel.abs().max(static_cast<float>(kUnderflow)).square();
        }
        std::ranges::fill(running, 0.0F);
        routines.accumulate(block, &part.weights[j * width], running.data());
        for (std::size_t r = 0; r < batch.size; ++r) {
          sums[(begin + r) * runs + j] +=
              Eigen::Vector<float, kLanes>::MapAligned(&running[r * kLanes]).sum();
        }
      }
    }
  }
}

/// At least ‖φ(x) − φ(x̃)‖, whose square is K(x, x) + K(x̃, x̃) − 2K(x, x̃).
double ApproximateFunctions::feature_distance(const EncodedRow<double>& exact,
                                              const EncodedRow<float>& quantised) const {
  const KernelParameters<double> kernel = encoding_->parameters<double>();
  const auto k = [&](double argument) { return kernel_value(kernel, kernel.factor * argument); };
  const double a = exact.squared_norm;
  const double b = quantised.squared_norm;
  const double apart = double{quantised.error} * quantised.error;
  const bool distances = takes_distances(encoding_->kernel);
  const double own = distances ? 2 * k(0) : k(a) + k(b);
  const double mutual = k(distances ? apart : (a + b - apart) / 2);
  return std::sqrt(std::abs(own - 2 * mutual) + 64 * (1 + kernel.degree) * kEpsilon<double> * own);
}

void ApproximateFunctions::add_values(const EncodedRows<double>& rows, std::span<double> values,
                                      std::span<double> errors, ThreadPool& pool) const {
  if (!can_quantise(rows)) {
    std::ranges::fill(errors, kInfinity);
    return;
  }
  const EncodedRows<float> quantised(rows, QuantisedNorm::quantised, pool);
  const std::size_t width = norms_.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double distance = feature_distance(rows[i], quantised[i]);
    for (std::size_t j = 0; j < width; ++j)
      errors[i * width + j] += kAllowance * norms_[j] * distance;
  }

  const Kernel& kernel = encoding_->kernel;
  const bool distances = takes_distances(kernel);
  const double factor = std::abs(encoding_->factor);
  const double c = distances ? 2 * factor : factor;
  // Each of 8 or more lanes adds up its share of a part, and the other 32 roundings are ample for
  // the weight, the sum of the lanes, and k.
  const double rho = kRoundoff * (Pack<float>::kQuantisedPartRows / 8.0 + 32 + kernel.degree);
  std::vector<double> sums;
  for (const Group& group : groups_) {
    const std::size_t functions = group.positions.size();
    sums.assign(rows.size() * 2 * functions, 0.0);
    add_sums(group, quantised, sums, pool.monitor());
    const double root = std::sqrt(group.size);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double norm = std::sqrt(quantised[i].squared_norm);
      // No term of an argument is rounded more than 8 times.
      const double terms = distances ? factor * std::pow(norm + group.largest_norm, 2)
                                     : factor * norm * group.largest_norm + std::abs(kernel.coef0);
      const double r = 8 * kRoundoff * terms + kUnderflow;
      const SlopeBound slope =
          slope_bound(kernel, c * norm * group.largest_error + r, factor * norm * norm / 4)
              .value_or(SlopeBound{kInfinity, kInfinity});
      // What underflow may take from ‖β∘K‖.
      const double lost = root * kUnderflow * (1 + std::pow(magnitude_of(kernel, terms), 2));
      const double arguments = c * norm * group.spectral_error + root * r;
      for (std::size_t j = 0; j < functions; ++j) {
        const double length = std::sqrt(sums[(2 * i + 1) * functions + j]) + lost;
        const double slopes = slope.relative * length + slope.absolute * group.lengths[j];
        const std::size_t position = i * width + group.positions[j];
        values[position] += group.unit * sums[2 * i * functions + j];
        errors[position] +=
            kAllowance * group.unit * (slopes * arguments + rho * root * length + root * lost);
      }
    }
  }
}

}  // namespace karush
