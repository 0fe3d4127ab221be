// The bound on 16-bit products. Let x̃ and z̃ᵢ be the quantised rows, and K(x, z) = k(t).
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

#include "kernel/bounds/bounded_functions.h"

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

/// Decision functions f = Σ βᵢ K(zᵢ, ·), evaluated from 16-bit rows at a quarter of float64's cost,
/// with a rigorous bound on the error.
class QuantisedFunctions : public BoundedFunctions {
 public:
  QuantisedFunctions(const EncodedRows<double>& support, const std::vector<FunctionGroup>& groups,
                     std::vector<double> norms, ThreadPool& pool);
  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  std::span<double> errors, ThreadPool& pool) const override;

 private:
  /// Some of a group's rows, and for each function a run of their β and a run of their β².
  struct Part {
    Pack<float> pack;
    Buffer<float> weights;
  };

  struct Group {
    std::vector<Index> positions;
    std::vector<Part> parts;
    double size = 0;
    /// The largest |β|, by which the weights are divided, and then each function's ‖β‖.
    double unit = 0;
    std::vector<double> lengths;
    /// At least the largest ‖z‖, the largest ‖z − z̃‖, and the spectral norm of Z − Z̃.
    double largest_norm = 0;
    double largest_error = 0;
    double spectral_error = 0;
  };

  static void add_sums(const Group& group, const EncodedRows<float>& rows, std::span<double> sums,
                       Monitor& monitor);
  [[nodiscard]] double feature_distance(const EncodedRow<double>& exact,
                                        const EncodedRow<float>& quantised) const;

  std::shared_ptr<const Encoding> encoding_;
  std::vector<Group> groups_;
  std::vector<double> norms_;
};

QuantisedFunctions::QuantisedFunctions(const EncodedRows<double>& support,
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
void QuantisedFunctions::add_sums(const Group& group, const EncodedRows<float>& rows,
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
double QuantisedFunctions::feature_distance(const EncodedRow<double>& exact,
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

void QuantisedFunctions::add_values(const EncodedRows<double>& rows, std::span<double> values,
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

/// One function in float32.
class RoundedFunction : public BoundedFunctions {
 public:
  RoundedFunction(const EncodedRows<double>& support, const FunctionGroup& group, ThreadPool& pool)
      : expansion_(EncodedRows<float>(support, pool), group.rows, group.coefficients, pool) {}

  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  std::span<double> errors, ThreadPool& pool) const override {
    if (!rows.fit()) return std::fill(errors.begin(), errors.end(), kInfinity);
    expansion_.add_to(EncodedRows<float>(rows, pool), all_indices(rows.size()), values, errors,
                      [&] { return should_give_up(Pass::float32, pool.monitor()); });
  }

 private:
  BoundedExpansion expansion_;
};

}  // namespace

// The bound. Let u be float32's unit roundoff, and K(x, z) = k(t) with t = c·(‖x‖² + ‖z‖² − 2x·z).
//
// 1. A term of x·z is rounded at most m + 6 times on its way into t, for m entries in x, and a
//    squared norm 3 times. By Cauchy-Schwarz, t is off by at most
//    r = |c|·u·(2(m + 6)·‖x‖·‖z‖ + 3‖x‖² + 3‖z‖²).
// 2. By the kernel's `slope_bound`, that changes K by at most the share `relative`·r.
// 3. The terms of each sign are added apart, so nothing cancels. A term that passes through n
//    roundings in k and in the sum adds the share n·u.
//
// So the error is at most a share of Σ |βᵢ|Kᵢ, which is the sum of those two sums.

bool BoundedExpansion::suits(const Encoding& encoding) {
  // A slope bounded by a multiple of |k| alone means that k never changes its sign.
  const std::optional<SlopeBound> slope = slope_bound(encoding.kernel, 0, 1);
  return slope && slope->absolute == 0 && takes_distances(encoding.kernel) &&
         encoding.layout != Layout::differences && encoding.layout != Layout::shorts;
}

BoundedExpansion::BoundedExpansion(const EncodedRows<float>& rows, std::span<const Index> members,
                                   std::span<const double> coefficients, ThreadPool& pool)
    : size_(static_cast<double>(members.size())) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    unit_ = std::max(unit_, std::abs(coefficients[i]));
    largest_squared_norm_ = std::max(largest_squared_norm_, rows[members[i]].squared_norm);
  }
  for (const double sign : {1.0, -1.0}) {
    Terms terms;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (sign * coefficients[i] > 0) terms.add(members[i], std::abs(coefficients[i]) / unit_);
    }
    by_sign_.emplace_back(rows, terms.rows, terms.coefficients, 1, pool);
  }
}

double BoundedExpansion::relative_error(const Encoding& encoding,
                                        const EncodedRow<float>& x) const {
  constexpr double kUnitRoundoff = kEpsilon<float> / 2;
  const auto entries = static_cast<double>(x.common.size + x.rare.size);
  const double r = std::abs(encoding.factor) * kUnitRoundoff *
                   (2 * (entries + 6) * std::sqrt(x.squared_norm * largest_squared_norm_) +
                    3 * (x.squared_norm + largest_squared_norm_));
  // Each lane adds up its share of a part. The other 32 are ample for β, k and the sum of the
  // lanes.
  const std::size_t roundings = Pack<float>::kMostPartRows / simd::routines<float>().lanes + 32;
  const double share =
      slope_bound(encoding.kernel, r, 1).value_or(SlopeBound{kInfinity, 0}).relative * r +
      static_cast<double>(roundings) * kUnitRoundoff;
  // Below these limits, 2% covers the terms of second order and float64's own error.
  return share < 0.005 && entries < 1e5 && x.squared_norm < 1e15 && largest_squared_norm_ < 1e15
             ? 1.02 * share
             : kInfinity;
}

void BoundedExpansion::add_to(const EncodedRows<float>& rows, std::span<const Index> targets,
                              std::span<double> sums, std::span<double> errors,
                              const std::function<bool()>& give_up) const {
  // More than the least kernel value that float32 gives, and than any term lost to underflow.
  constexpr double kLeastTerm = 1e-18;
  std::vector<double> positive(targets.size());
  std::vector<double> negative(targets.size());
  by_sign_[0].add_to(rows, targets, positive, give_up);
  by_sign_[1].add_to(rows, targets, negative, give_up);
  for (std::size_t t = 0; t < targets.size(); ++t) {
    const double share = relative_error(*rows.encoding(), rows[targets[t]]);
    sums[t] += unit_ * (positive[t] - negative[t]);
    errors[t] += unit_ * (share * (positive[t] + negative[t]) + size_ * kLeastTerm) +
                 std::numeric_limits<double>::min();
  }
}

std::unique_ptr<BoundedFunctions> make_bounded_functions(const EncodedRows<double>& support,
                                                         const MatrixView& vectors,
                                                         const std::vector<FunctionGroup>& groups,
                                                         std::vector<double> norms,
                                                         ThreadPool& pool) {
  const Encoding& encoding = *support.encoding();
  if (can_quantise(support)) {
    const bool suits = is_positive_semidefinite(encoding.kernel) &&
                       slope_bound(encoding.kernel, 0, 1) &&
                       std::ranges::all_of(norms, [](double norm) { return std::isfinite(norm); });
    return suits ? std::make_unique<QuantisedFunctions>(support, groups, std::move(norms), pool)
                 : nullptr;
  }
  // Scattered products, as for the rare words of a text, gain nothing from float32.
  if (norms.size() > 1 || !BoundedExpansion::suits(encoding) ||
      encoding.columns.size() < vectors.columns())
    return nullptr;
  // Nor does a bound that leaves many labels undecided. The margin is 1.
  constexpr double kWidestBound = 0.3;
  constexpr std::size_t kSample = 24;
  auto function = std::make_unique<RoundedFunction>(support, groups[0], pool);
  const std::vector<Index> sample = evenly_spaced(groups[0].rows, kSample);
  std::vector<double> values(sample.size());
  std::vector<double> errors(sample.size());
  function->add_values({support.encoding(), vectors, sample, pool}, values, errors, pool);
  const auto narrow = std::ranges::count_if(errors, [](double e) { return e < kWidestBound; });
  return 2 * narrow > std::ssize(sample) ? std::move(function) : nullptr;
}

}  // namespace karush
