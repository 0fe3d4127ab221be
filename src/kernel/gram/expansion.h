#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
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
    /// One run of `pack.width()` for each function.
    Buffer<Real> coefficients;
  };

  std::vector<Part> parts_;
  std::size_t functions_;
};

}  // namespace karush
