#pragma once

#include <cstdint>
#include <string_view>

namespace karush {

/// How a solve or a check ended. Model files hold these numbers.
enum class Status : std::uint8_t {
  optimal,          ///< the float64 check is within the tolerance
  precision_limit,  ///< float64 cannot reach the tolerance, or cannot confirm it
  iteration_limit,
  time_limit,
  cancelled,
  not_optimal,  ///< a given answer was checked, and is outside the tolerance
  infeasible,   ///< no point meets the constraints, as a checked ray proves
  unbounded,    ///< the objective falls for ever along a checked ray
  stationary,   ///< as `optimal`, but the kernel is not convex, so a better point may exist
};

/// Whether the work is finished: `optimal` or `stationary`.
constexpr bool is_solved(Status status) {
  return status == Status::optimal || status == Status::stationary;
}

/// The enumerator's name.
std::string_view to_string(Status status);

/// The largest residual of each Kuhn-Tucker condition, for: minimise f subject to g ≤ 0 and h = 0,
/// with the Lagrangian L = f + αᵀg + βᵀh.
struct KktResiduals {
  double stationarity = 0;            ///< ∂L/∂z = 0
  double equality_feasibility = 0;    ///< h = 0
  double inequality_feasibility = 0;  ///< g ≤ 0
  double multiplier_sign = 0;         ///< α ≥ 0
  double complementarity = 0;         ///< αᵢgᵢ = 0
};

/// The evidence for an answer, recomputed in float64 from the data and the multipliers.
struct Certificate {
  Status status = Status::optimal;
  /// False if the check itself was cancelled. The figures below are then NaN.
  bool checked = true;
  /// False unless the problem is known to be convex. `optimal` then holds if it is, as it is for a
  /// precomputed kernel that is positive semi-definite.
  bool convex = true;
  /// For an SVM, LIBSVM's m(α) − M(α), or the bias's distance outside the bounds m and M if that is
  /// more. Otherwise the largest of the five residuals.
  double kkt_violation = 0;
  double primal_objective = 0;
  double dual_objective = 0;
  /// NaN for a kernel that is known not to be convex.
  double duality_gap = 0;
  KktResiduals residuals;
  /// A kernel SVM's two-variable steps, or the other solvers' Newton steps and passes.
  std::int64_t iterations = 0;
};

}  // namespace karush
