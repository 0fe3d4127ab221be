#pragma once

#include "karush/certificate.h"
#include "problem/linear_problem.h"

namespace karush {

/// Evaluates the primal at (w, b) and the dual at β, each from the data. The status is `optimal` if
/// β is feasible and the gap is at most `tolerance` times the primal, without the losses' parts
/// above `largest_counted_loss`, and `otherwise` if not. Where rounding could decide it,
/// `not_optimal` becomes `precision_limit`.
Certificate certify(const LinearProblem& problem, const LinearPoint& point, double tolerance,
                    Status otherwise, ThreadPool& pool);

// The same in two steps, for rows that are held in parts.

/// The rows' terms of a certificate.
struct CertificateSums {
  /// The point's bias for the centred rows.
  double bias = 0;
  double primal = 0;
  /// The part of `primal` that the tolerance is not relative to.
  double outlying = 0;
  double dual = 0;
  /// The part of the dual that is quadratic in β.
  double quadratic = 0;
  /// Σβ and Σ|β|.
  double sum = 0;
  double mass = 0;
  /// How much of the gap rounding could hide.
  double uncertainty = 0;
  /// The worst of any row.
  double complementarity = 0;
  double inequality_feasibility = 0;

  /// Adds more rows, at the same w and b.
  void add(const CertificateSums& other);
};

/// Also adds Σ βx to `combination`.
CertificateSums sum_rows(const LinearProblem& problem, const LinearPoint& point,
                         Eigen::VectorXd& combination, ThreadPool& pool);

/// Requires the sums and the combination of all the rows.
Certificate certify(const LinearSummary& problem, const Eigen::VectorXd& w,
                    const CertificateSums& sums, const Eigen::VectorXd& combination,
                    double tolerance, Status otherwise);

}  // namespace karush
