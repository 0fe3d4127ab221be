#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "base/thread_pool.h"
#include "karush/kernel.h"
#include "karush/matrix.h"
#include "kernel/encoding/encoded_rows.h"
#include "problem/dual.h"
#include "simd/routines.h"

namespace karush {

/// The function Σ coefficients[i] · K(rows[i], ·).
struct Terms {
  std::vector<Index> rows;
  std::vector<double> coefficients;
  /// If set, `rows` are this matrix's. That requires a portable Gram matrix.
  const MatrixView* source = nullptr;

  /// Consecutive terms of one row become one.
  void add(Index row, double coefficient) {
    if (rows.empty() || rows.back() != row) {
      rows.push_back(row);
      coefficients.push_back(0);
    }
    coefficients.back() += coefficient;
  }
};

/// The function f = Σ βᵢ K(rowᵢ, ·) of a dual.
Terms terms_of(const Dual& dual, std::span<const double> beta);

/// x ↦ w·x + constant. The constant is there because rows are centred.
struct LinearFunction {
  std::vector<Index> columns;
  std::vector<double> w;
  double constant = 0;
  /// The sum of the sizes of the terms that make up the constant.
  double constant_terms = 0;
};

/// Rough values of a function w·φ(x). Each is within error + distance · ‖w‖ of the true value, and
/// of float64's. That bound is rigorous and positive, and may be infinite or NaN.
struct BoundedSums {
  std::vector<double> values{};
  std::vector<double> errors{};
  /// How far rounding has moved each row in feature space.
  std::vector<double> distances{};
};

/// About the error of a value from 16-bit rows or storage, relative to the rows' magnitudes.
inline constexpr double kQuantisedEpsilon = 0x1p-17;

/// The precision of a sum of kernel values, and what may cut it short.
enum class Pass : std::uint8_t {
  float32,         ///< ends early when the call is stopped
  float64,         ///< likewise
  reconstruction,  ///< float64, for the certificate: ends early only when the call is abandoned
};

/// Polls the monitor, and says whether such a pass should end unfinished.
bool should_give_up(Pass pass, Monitor& monitor);

/// Whole panels, and an odd number of cache lines, so that lines do not compete for cache sets.
template <class Real>
constexpr std::size_t odd_stride(std::size_t size) {
  return round_up(size, simd::kPanelWidth<Real>) + simd::kMaxLanes<Real>;
}

/// A tile of `size` rows, in memory for `size · odd_stride(size)` values.
template <class Real>
simd::Block<Real> square_at(Real* values, std::size_t size) {
  return {values, size, round_up(size, simd::kPanelWidth<Real>), odd_stride<Real>(size)};
}

class ComputedGram;
class LinearGram;
struct WorkingSet;

/// The kernel matrix of some rows, computed on demand. Several threads may use it at once.
class Gram {
 public:
  virtual ~Gram() = default;

  /// sᵢ such that K(i, j), and its rounding error in units of ε, are at most about sᵢ·sⱼ.
  [[nodiscard]] virtual double magnitude(Index row) const = 0;

  /// Whether float32 tiles are available. If not, a float32 pass runs in float64.
  [[nodiscard]] virtual bool has_float32() const = 0;

  /// The cost of one value, in vectorised multiply-adds.
  [[nodiscard]] virtual double work_per_value() const = 0;

  /// tile[i][j] = K(rows[i], rows[j]). The padding at the end of each line is finite.
  virtual void fill(std::span<const Index> rows, simd::Block<float> tile,
                    ThreadPool& pool) const = 0;
  virtual void fill(std::span<const Index> rows, simd::Block<double> tile,
                    ThreadPool& pool) const = 0;

  /// sums[t] += the terms' value at row `targets[t]`.
  virtual void add_sums(Pass pass, const Terms& terms, std::span<const Index> targets,
                        std::span<double> sums, ThreadPool& pool) const = 0;

  /// Whether every value is in memory, in float64.
  [[nodiscard]] virtual bool is_stored() const { return false; }

  /// Whether a float32 pass works on 16-bit rows.
  [[nodiscard]] virtual bool is_quantised() const { return false; }

  [[nodiscard]] virtual bool has_bounded_sums() const { return false; }

  /// If `has_bounded_sums`: the terms' value at each target, at the cost of a float32 pass. It ends
  /// early only when the call is abandoned.
  [[nodiscard]] virtual BoundedSums bounded_sums(const Terms& /*terms*/,
                                                 std::span<const Index> /*targets*/,
                                                 ThreadPool& /*pool*/) const {
    return {};
  }

  /// For a linear kernel, the terms as a function of the original columns. Otherwise empty.
  [[nodiscard]] virtual LinearFunction collapse(const Terms& /*terms*/) const { return {}; }

  /// This matrix, if it is that of a linear kernel on the processor. Otherwise null.
  [[nodiscard]] virtual const LinearGram* linear() const { return nullptr; }

  /// This matrix, if it computes its values on the processor each time. Otherwise null.
  [[nodiscard]] virtual const ComputedGram* computed() const { return nullptr; }

  /// Whether the matrix is on a GPU that can take two-variable steps on its float32 tiles.
  [[nodiscard]] virtual bool can_take_steps() const { return false; }

  /// If `can_take_steps`: like `TileSolver::solve`.
  virtual std::int64_t take_steps(WorkingSet& /*set*/, std::size_t /*groups*/, double /*goal*/,
                                  std::int64_t /*max_steps*/) const {
    return 0;
  }
};

/// How a Gram matrix will be used.
struct GramUse {
  /// All coefficients will sum to zero.
  bool balanced = false;
  /// Terms may have rows from elsewhere, and sums must agree with other Gram matrices'.
  bool portable = false;
};

EncodingOptions encoding_options_for(const Kernel& kernel, GramUse use);

/// The Gram matrix of the given rows of `matrix`, which must outlive it. Throws `InputError` if
/// values would overflow.
std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool);

/// Calls `use(i, sum)` with the terms' value at the row `row_of(items[i])`. Consecutive items of
/// one row share one sum.
void for_each_sum(const Gram& gram, Pass pass, const Terms& terms, const auto& items,
                  const auto& row_of, ThreadPool& pool, const auto& use) {
  if (terms.rows.empty() || items.empty()) return;
  std::vector<Index> targets = mapped(items, row_of);
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  std::vector<double> sums(targets.size());
  gram.add_sums(pass, terms, targets, sums, pool);
  for (std::size_t i = 0, k = 0; i < items.size(); ++i) {
    k += std::invoke(row_of, items[i]) != targets[k];
    use(i, sums[k]);
  }
}

}  // namespace karush
