#pragma once

#include "problem/qp_problem.h"
#include "solvers/qp/ordering.h"
#include "solvers/qp/split_ldlt.h"

namespace karush {

/// When a solve is good enough: its residual's 2-norm, with these weights on the two blocks of
/// rows, is at most `goal`.
struct Accuracy {
  double upper_weight = 1;
  double lower_weight = 1;
  double goal = 0;
};

/// The linear systems of a Newton step, for a diagonal D ≥ 0:
///
///     [ P   Mᵀ ] [x]   [a]
///     [ M  −D  ] [v] = [b]
///
/// Adding ρ to the diagonals of P and D makes the matrix quasi-definite, so that it has an LDLᵀ
/// factorisation in any order (Vanderbei, 1995), and one order chosen for sparsity serves every
/// step.
class KktSystem {
 public:
  KktSystem(const QpProblem& problem, ThreadPool& pool);

  /// False if rounding has spoilt the pivots, which a larger ρ cures.
  [[nodiscard]] bool factorise(const Vector& diagonal, double rho);

  /// Both vectors hold the x part, then the v part. Refinement takes out most of what ρ did.
  Vector solve(const Vector& right, const Accuracy& accuracy);

  /// How far the factors were from solving their own matrix in the last solve, relative to 1.
  [[nodiscard]] double error() const { return error_; }

  /// The cost of a factorisation, in solves.
  [[nodiscard]] double factorisation_cost() const { return ordering_.relative_cost; }

 private:
  Vector curvatures_;
  Ordering ordering_;
  /// The upper triangle, reordered, so that each column ends with its diagonal entry.
  Sparse matrix_;
  SplitLdlt factor_;
  /// In the same order: what the diagonal holds beyond the system that is solved.
  Vector regularisation_;
  double error_ = 0;
};

}  // namespace karush
