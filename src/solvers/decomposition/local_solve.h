#pragma once

#include "solvers/decomposition/feasible.h"
#include "solvers/decomposition/local_state.h"
#include "solvers/decomposition/merged_dual.h"
#include "solvers/decomposition/solver.h"

namespace karush {

/// A dual being solved in this process. The dual and the Gram matrix must outlive it.
class LocalSolve {
 public:
  /// Starts at a feasible point near `start`, which may lack its outputs, or be empty for 0.
  LocalSolve(const Dual& dual, const Gram& gram, const DualPoint& start, const SolverLimits& limits,
             ThreadPool& pool, Pass precision = Pass::reconstruction)
      : merged_(dual),
        cache_(gram.with_cache(rows_of(merged_.dual()), limits.bytes_beside_tile())),
        state_(merged_.dual(), make_feasible(merged_.dual(), merged_.merge(start).beta),
               cache_ ? *cache_ : gram, pool, precision),
        solver_(state_, dual.groups, limits, pool) {
    if (!start.outputs.empty()) state_.adopt(merged_.merge(start));
  }

  /// The point's outputs may then not start a solve that is certified.
  void allow_screening() { state_.allow_screening(); }

  /// May be called again with a tighter tolerance or a later `last_step`.
  Status solve(double tolerance, std::int64_t last_step = INT64_MAX) {
    return solver_.solve(tolerance, last_step);
  }

  [[nodiscard]] DualPoint point() const { return merged_.split(state_.point()); }
  [[nodiscard]] double violation() const { return solver_.violation(); }
  [[nodiscard]] std::int64_t steps() const { return solver_.steps(); }

 private:
  static std::vector<Index> rows_of(const Dual& dual) {
    std::vector<Index> rows;
    for (const Variable& variable : dual.variables) {
      if (rows.empty() || rows.back() != variable.row) rows.push_back(variable.row);
    }
    return rows;
  }

  MergedDual merged_;
  std::unique_ptr<Gram> cache_;
  LocalState state_;
  DecompositionSolver solver_;
};

}  // namespace karush
