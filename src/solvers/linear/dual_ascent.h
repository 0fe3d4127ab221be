#pragma once

#include "problem/linear_problem.h"
#include "solvers/linear/coordinate_descent.h"

namespace karush {

/// Solves the dual of an L2-penalised problem one multiplier at a time. Wide rows hardly overlap,
/// so each multiplier can be set almost without regard to the others. Σβ = 0 is approached by the
/// method of multipliers: the bias follows the sum.
class DualAscent {
 public:
  /// The number of passes to try before Newton's method takes over. It is 0 unless the rows are
  /// wide.
  static int passes_for(const LinearProblem& problem);

  /// The problem must outlive this. Takes the start's β and bias.
  DualAscent(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool);

  /// Makes about as many visits as there are rows. Returns an estimate of the relative duality
  /// gap, which is within the aim only if the point is worth certifying.
  double advance(double aim);

  /// Its Σβ is only near 0.
  [[nodiscard]] LinearPoint point() const;

 private:
  const LinearProblem& problem_;
  /// How far the bias moves for a unit change of Σβ.
  double coupling_;
  CoordinateDescent descent_;
  /// Σβ.
  double sum_ = 0;
  /// As of the last sweep over all the rows.
  double objective_ = 0;
  double gap_ = kInfinity;
};

}  // namespace karush
