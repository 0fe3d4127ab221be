#pragma once

#include <random>
#include <vector>

#include "problem/linear_problem.h"

namespace karush {

/// Coordinate ascent on the dual, with shrinking (Hsieh et al., 2008). Sparse rows hardly overlap,
/// so each multiplier can be set almost without regard to the others. Σβ = 0 is approached by the
/// method of multipliers: the bias follows the sum.
class CoordinateAscent {
 public:
  /// How many passes it deserves before Newton's method takes over: none unless the rows are wide
  /// and sparse.
  static int passes_for(const LinearProblem& problem);

  /// Requires a problem that deserves some, and outlives it. Takes the start's β and bias.
  CoordinateAscent(const LinearProblem& problem, LinearPoint start);

  /// Makes about as many visits as there are rows. Returns an estimate of the relative duality
  /// gap, from the last sweep that saw all the rows.
  double advance(double aim);

  /// Its Σβ is only near 0.
  [[nodiscard]] const LinearPoint& point() const { return point_; }

 private:
  /// What a sweep saw of the rows in play.
  struct Sums {
    double loss = 0;
    double gap = 0;
  };

  /// Moves each row in play to its best β, and sets aside those that stay where they are.
  Sums sweep(auto values, auto columns, auto offsets);

  const LinearProblem& problem_;
  LinearPoint point_;
  std::vector<double> squared_norms_;
  std::vector<Index> in_play_;
  std::minstd_rand random_;
  double sum_ = 0;
  /// How far the bias moves for a unit change of Σβ.
  double stiffness_ = 0;
  /// As of the last sweep over all the rows.
  double objective_ = 0;
  double gap_ = kInfinity;
};

}  // namespace karush
