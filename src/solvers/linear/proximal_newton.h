#pragma once

#include <Eigen/Core>
#include <vector>

#include "problem/linear_problem.h"

namespace karush {

/// Minimises ‖w‖₁ plus a squared hinge loss by proximal Newton steps (Yuan, Ho and Lin, 2012). Each
/// minimises the penalty plus the loss's quadratic model, over a working set of columns. Only the
/// rows inside the margin enter that model.
class ProximalNewton {
 public:
  /// The problem must outlive this. Takes the start's w and bias.
  ProximalNewton(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool);

  /// Takes a step. Returns an estimate of the relative duality gap.
  double advance();

  /// Its Σβ is only near 0.
  [[nodiscard]] const LinearPoint& point() const { return point_; }
  [[nodiscard]] double objective() const { return objective_; }

 private:
  /// Finds β, Σ βx and the objective at the current errors. Returns the relative gap.
  double evaluate();

  /// The columns where w is not 0, and those whose gradients most exceed the penalty's slope.
  [[nodiscard]] std::vector<Index> working_set() const;

  /// The step in w, then in the bias, that about minimises the model.
  [[nodiscard]] Eigen::VectorXd direction(std::span<const Index> columns) const;

  /// Halves the step until it gains enough, and takes it. Returns whether it was taken whole.
  bool search_line(const Eigen::VectorXd& step);

  const LinearProblem& problem_;
  ThreadPool& pool_;
  LinearPoint point_;
  std::vector<double> errors_;
  /// The loss's negative gradient: Σ βx for w, and Σβ for the bias.
  Eigen::VectorXd descent_;
  double bias_descent_ = 0;
  double objective_ = 0;
  /// The factor on ‖w‖₁ that steps use. It starts where w = 0 is optimal, and falls to 1 by stages,
  /// because under a weak penalty the first steps would overshoot the margin by far.
  double penalty_ = 1;
};

}  // namespace karush
