#pragma once

#include <memory>
#include <vector>

#include "problem/qp_problem.h"
#include "solvers/qp/kkt/back_end.h"

namespace karush {

/// When a solve is good enough: its residual's 2-norm, with these weights on the two blocks of
/// rows, is at most `goal`. An infinite goal saves computing the residual.
struct Accuracy {
  double upper_weight = 1;
  double lower_weight = 1;
  double goal = 0;
};

/// The linear systems of a Newton step, for diagonal E ≥ 0 and D ≥ 0:
///
///     [ P + E   Mᵀ ] [x]   [a]
///     [ M      −D  ] [v] = [b]
///
/// Adding ρ to E and D makes the matrix quasi-definite, so that it has an LDLᵀ factorisation in any
/// order (Vanderbei, 1995), and one order chosen for sparsity serves every step. The rows that are
/// bounds are eliminated here, onto P's diagonal, and a back end factorises the rest.
class KktSystem {
 public:
  /// Must come before all else, and again when P or M has changed. The problem must outlive its
  /// use. The ordering is kept if the pattern is the same.
  void set_problem(const QpProblem& problem);

  [[nodiscard]] const QpProblem& problem() const { return *problem_; }
  [[nodiscard]] const std::vector<BoundRow>& bounds() const { return bounds_; }

  /// `diagonal` holds E, then D, without the problem's own. An infinite entry removes its row and
  /// column, and its unknown is then 0. False if rounding has spoilt the pivots, which a larger ρ
  /// cures.
  [[nodiscard]] bool factorise(Vector diagonal, double rho, ThreadPool& pool);

  /// Both vectors hold the x part, then the v part. Refinement takes out most of what ρ did.
  Vector solve(const Vector& right, const Accuracy& accuracy);

  /// How far the factors were from solving their own matrix in the last solve, relative to 1.
  [[nodiscard]] double error() const { return error_; }

  /// Whether the last solve was well within its goal before refinement.
  [[nodiscard]] bool was_accurate() const { return was_accurate_; }

  /// The cost of a factorisation, in solves.
  [[nodiscard]] double factorisation_cost() const { return back_end_->factorisation_cost(); }

 private:
  [[nodiscard]] Vector apply_factors(const Vector& right);
  [[nodiscard]] Vector multiply(const Vector& values) const;

  const QpProblem* problem_ = nullptr;
  std::vector<BoundRow> bounds_;
  /// The rows of M that are not bounds.
  std::vector<int> general_rows_;
  SparseRows general_;
  std::unique_ptr<KktBackEnd> back_end_;
  /// The arguments of the last factorisation, with ρ = 0 if there is none.
  Vector diagonal_;
  double rho_ = 0;
  /// 1/(D + ρ) for each bound.
  Vector bound_weights_;
  Vector reduced_;
  double error_ = 0;
  bool was_accurate_ = false;
};

}  // namespace karush
