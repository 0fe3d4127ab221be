#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <vector>

#include "data/row_products.h"
#include "problem/dual.h"

namespace karush {

/// Mehrotra's predictor-corrector method on a dual whose kernel matrix is XXᵀ (Ferris and Munson,
/// 2002). With w = Xᵀβ as an unknown of its own, a Newton system has one equation for each column
/// and group. The number of steps hardly depends on C or on the columns' units.
class LowRankInteriorPoint {
 public:
  /// Requires finite bounds with lower < upper. A variable's `row` is a row of `data`. The
  /// arguments must outlive this.
  LowRankInteriorPoint(const Dual& dual, const RowProducts& data, ThreadPool& pool);

  /// False if float64 allows no further step.
  bool step();

  /// The duality gap, relative to the sizes of the objective's terms.
  [[nodiscard]] double relative_gap() const;

  struct Point {
    Eigen::VectorXd w;
    std::vector<double> beta;
  };

  /// Puts on its bound each variable that the last step was heading there, and solves the
  /// optimality conditions for the others. That is the optimum if the guess is right.
  [[nodiscard]] Point polish() const;

 private:
  using Array = Eigen::ArrayXd;

  /// For the lower or the upper bounds: each variable's distance as a share of its range, and the
  /// bound's multiplier. The barrier is weighted by the range, as repeating a row would do.
  struct Side {
    Array slack;
    Array multiplier;
  };

  /// The unknowns, or a step in them.
  struct Iterate {
    /// w, then each group's bias.
    Eigen::VectorXd weights;
    Side lower;
    Side upper;
  };

  /// With A = [X E], where E marks the groups: I + Aᵀ diag(θ) A, with no I for the biases.
  struct System {
    Array theta;
    Eigen::LLT<Eigen::MatrixXd, Eigen::Upper> factor;
  };

  /// A · weights, and Aᵀ · values.
  [[nodiscard]] Array multiply(const Eigen::VectorXd& weights) const;
  [[nodiscard]] Eigen::VectorXd multiply_transposed(const Array& values) const;

  [[nodiscard]] Array beta() const;
  /// Xᵀβ − w, then each group's Σβ less its required sum.
  [[nodiscard]] Eigen::VectorXd infeasibility(const Array& beta,
                                              const Eigen::VectorXd& weights) const;
  [[nodiscard]] System factorise(Array theta) const;

  /// The Newton step towards the given products of slack and multiplier.
  [[nodiscard]] Iterate direction(const System& system, const Eigen::VectorXd& infeasible,
                                  const Array& lower_goal, const Array& upper_goal) const;
  /// The longest step that keeps the slacks and multipliers positive.
  [[nodiscard]] double longest_step(const Iterate& step) const;
  /// The mean product of slack and multiplier, after a step of this length.
  [[nodiscard]] double complementarity(const Iterate& step, double length) const;

  const Dual& dual_;
  const RowProducts& data_;
  ThreadPool& pool_;
  Eigen::Index columns_;
  std::vector<Index> rows_;
  Array targets_;
  Array lower_;
  Array upper_;
  Array range_;
  Iterate point_;
  /// targets − A · weights.
  Array residuals_;
  /// The last predictor's change in each variable's nearer slack, relative to that slack. It tends
  /// to −1 at a bound and to 0 elsewhere (El-Bakry, Tapia and Zhang, 1994).
  Array indicators_;
  double first_complementarity_ = 0;
};

}  // namespace karush
