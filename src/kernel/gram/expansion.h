#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "kernel/encoding/encoded_rows.h"
#include "kernel/encoding/pack.h"

namespace karush {

/// Functions fⱼ(x) = Σᵢ cᵢⱼ K(zᵢ, x) that share their rows z. Kernel values are never stored.
template <class Real>
class Expansion {
 public:
  /// `coefficients[i * functions + j]` is cᵢⱼ. The rows' encoding must outlive the expansion.
  Expansion(const EncodedRows<Real>& rows, std::span<const Index> members,
            std::span<const double> coefficients, std::size_t functions, ThreadPool& pool);

  /// The same kernel values, summed over the targets: sums[i] += Σ weights[t] · K(target t, zᵢ).
  struct TransposedSums {
    std::span<const Real> weights;
    /// Aligned, and rounded up to whole panels.
    Real* sums = nullptr;
  };

  /// sums[t * functions + j] += fⱼ(rows[targets[t]]), on the calling thread. A target's sums do not
  /// depend on the others. Leaves them unfinished if `give_up` returns true.
  void add_to(const EncodedRows<Real>& rows, std::span<const Index> targets, std::span<double> sums,
              const std::function<bool()>& give_up, TransposedSums transposed = {}) const;

 private:
  struct Part {
    Pack<Real> pack;
    /// One run of `pack.width()` for each function. Many functions' are in panels instead.
    Buffer<Real> coefficients;
  };

  /// Then the sums are a product of matrices, and there are no transposed ones.
  [[nodiscard]] bool has_many_functions() const { return functions_ >= 20; }
  void add_many(const Part& part, const typename Pack<Real>::Batch& batch, std::span<double> sums,
                Buffer<Real>& values) const;

  std::vector<Part> parts_;
  std::size_t functions_;
};

/// Some functions Σᵢ cᵢⱼ K(zᵢ, ·) that share their rows z.
struct FunctionGroup {
  std::vector<Index> rows;
  /// Where each function's value goes among a row's values.
  std::vector<Index> positions;
  /// `coefficients[i * positions.size() + j]` is cᵢⱼ.
  std::vector<double> coefficients;

  /// Adds sums, given for each row and function in turn, to their positions.
  void scatter(std::span<const double> sums, std::span<double> values, std::size_t width) const {
    auto sum = sums.begin();
    for (std::size_t start = 0; start < values.size(); start += width) {
      for (const Index position : positions) values[start + position] += *sum++;
    }
  }
};

/// Groups of functions, laid out for evaluation in float64. Several threads may use it at once.
class DecisionFunctions {
 public:
  virtual ~DecisionFunctions() = default;

  /// Adds each function's value to its position among the values of each row in turn. The rows must
  /// have the same encoding as the functions. Leaves them unfinished once the call is stopped.
  virtual void add_values(const EncodedRows<double>& rows, std::span<double> values,
                          Monitor& monitor) const = 0;
};

std::unique_ptr<DecisionFunctions> make_decision_functions(const EncodedRows<double>& rows,
                                                           std::vector<FunctionGroup> groups,
                                                           ThreadPool& pool);

}  // namespace karush
