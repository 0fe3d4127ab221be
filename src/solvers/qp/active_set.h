#pragma once

#include <vector>

#include "problem/qp_problem.h"
#include "solvers/qp/kkt/kkt_system.h"

namespace karush {

/// A primal-dual active-set method (Hintermüller, Ito and Kunisch, 2002). A step solves the problem
/// with the active rows as equalities and the rest left out. Then violated rows join the set, and
/// rows with negative multipliers leave it. From a good guess a few steps end at the optimum, with
/// each variable exactly on its active bound. From a bad one it may cycle.
class ActiveSetMethod {
 public:
  /// The first set has the equalities, and the rows whose multiplier is not 0.
  ActiveSetMethod(KktSystem& system, QpPoint start, ThreadPool& pool);

  /// False if the system could not be factorised, even with more regularisation.
  [[nodiscard]] bool step(double regularisation);

  /// How many rows the last step found on the wrong side of the set, and the worst of their
  /// violations and negative multipliers.
  [[nodiscard]] int changes() const { return static_cast<int>(wrong_rows_.size()); }
  [[nodiscard]] double error() const { return error_; }

  /// Whether the set is right, and its equations hold but for rounding in the largest terms.
  [[nodiscard]] bool has_converged() const;

  /// With 0 for negative multipliers.
  [[nodiscard]] QpPoint point() const;

 private:
  void change_set();
  void fix_variables();
  /// Sets the active bounds' multipliers, and the residuals. Returns the largest that is left.
  double update_residuals();
  void find_wrong_rows();
  /// How far an inequality is on the wrong side of the set, if this is above 0.
  [[nodiscard]] double wrongness(Eigen::Index row) const;

  KktSystem& system_;
  const QpProblem& problem_;
  ThreadPool& pool_;
  QpPoint point_;
  Eigen::Array<bool, Eigen::Dynamic, 1> active_;
  /// At most one for each variable.
  std::vector<BoundRow> active_bounds_;
  /// For the system: infinite for fixed variables, bounds and inactive rows, and otherwise 0.
  Vector diagonal_;
  /// The negative residuals of all rows, and of those in the system.
  Vector residuals_;
  Vector right_;
  std::vector<int> wrong_rows_;
  double error_ = 0;
};

}  // namespace karush
