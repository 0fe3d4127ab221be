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

#include "kernel/gram/bounded_expansion.h"

#include <algorithm>
#include <cmath>

#include "kernel/gram/gram.h"
#include "simd/dispatch.h"

namespace karush {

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

}  // namespace karush
