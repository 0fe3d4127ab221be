#pragma once

// A rigorous bound on the error of f(x) = Σ βᵢ K(zᵢ, x), where K(x, z) = k(t), when the rows are in
// their rough form x̃ and z̃ᵢ. The norm ‖·‖ₚ has p = 1 for float32 rows, and p = 2 for quantised
// ones, whose errors are larger and point in many directions. ‖·‖_q is its dual norm.
//
// 1. By Cauchy-Schwarz in feature space, |f(x) − f(x̃)| ≤ ‖w‖·‖φ(x) − φ(x̃)‖. For float32 rows this
//    step is left out, and the next one counts their rounding.
// 2. Each computed argument is off by some eᵢ. Let c be |factor|, or twice that for a distance, and
//    u float32's unit roundoff. No term of an argument is rounded more than 8 times, except that a
//    product of m entries or runs adds c·m·u·‖x‖·‖z‖. Together that is at most r.
//    Quantising zᵢ adds ±c·x̃·(zᵢ − z̃ᵢ), and for a distance factor·(‖z̃ᵢ‖² − ‖zᵢ‖²). Over all rows,
//    the first has a norm of at most c·‖x̃‖·σ, where σ is the spectral norm of Z − Z̃.
// 3. By the mean value theorem and Hölder's inequality, the sum is then off by Σ βᵢ k′(sᵢ) eᵢ ≤
//    ‖β∘k′‖ₚ·‖e‖_q, with no term of second order left over. The kernel's `slope_bound` gives
//    ‖β∘k′‖ₚ from ‖β∘K‖ₚ and ‖β‖ₚ.
// 4. Evaluating k and adding up in float32 costs at most a share ρ of Σ |βᵢKᵢ| ≤ ‖β∘K‖ₚ·‖1‖_q.
//
// float64's own error is 2⁻²⁹ times r and ρ for each column and term. An allowance of 2% covers it,
// and the rounding in computing the bound itself.

#include <span>

#include "kernel/encoding/row_source.h"

namespace karush {

/// Whether the rows' rough form has such a bound, and is faster than float64.
bool has_sum_bound(const Encoding& encoding);

/// At least ‖φ(x) − φ(x̃)‖, for step 1.
double feature_distance(const Encoding& encoding, const EncodedRow<float>& row);

/// Steps 2 to 4, for some rows z.
class SumBound {
 public:
  /// The most terms that may be added in float32.
  static constexpr std::size_t kMostTerms = 48;

  /// The bound for some rows x, where ‖e‖_q is at most `arguments` + `per_norm` · ‖x‖.
  struct Factors {
    SlopeBound slope;
    double arguments;
    double per_norm;
    SlopeBound rounding;

    /// Takes ‖x‖, ‖β∘K‖ₚ for the computed K, and ‖β‖ₚ.
    [[nodiscard]] double error(double norm, double terms, double coefficients) const {
      return (slope.relative * terms + slope.absolute * coefficients) *
                 (arguments + per_norm * norm) +
             rounding.relative * terms + rounding.absolute * coefficients;
    }
  };

  /// The source's encoding must outlive this.
  SumBound(const RowSource& source, std::span<const Index> members, ThreadPool& pool);

  /// Factors that hold at all of these rows x.
  [[nodiscard]] Factors at(const EncodedRows<float>& rows, std::span<const Index> targets) const;

 private:
  const Encoding* encoding_;
  /// ‖1‖_q.
  double root_ = 1;
  /// At least the largest ‖z‖ or ‖z̃‖, and the largest ‖z − z̃‖.
  double largest_norm_ = 0;
  double largest_error_ = 0;
  /// σ, and the norm of the vector of the ‖z̃ᵢ‖² − ‖zᵢ‖².
  double spectral_error_ = 0;
  double norm_error_ = 0;
};

}  // namespace karush
