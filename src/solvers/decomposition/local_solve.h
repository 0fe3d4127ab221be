#pragma once

#include <vector>

#include "problem/dual.h"
#include "solvers/decomposition/local_state.h"
#include "solvers/decomposition/solver.h"

namespace karush {

/// A feasible point near `beta`, which is clipped to the boxes and then given the right sums by
/// changing few variables, free ones first. Requires a feasible dual.
std::vector<double> make_feasible(const Dual& dual, std::vector<double> beta);

/// A dual in which variables that differ in nothing but the size of their box have become one, with
/// the sum of the boxes. Repeated rows then cost nothing, and mean exactly what a weight means.
class MergedDual {
 public:
  /// The original must outlive this.
  explicit MergedDual(const Dual& original);

  /// Its variables are in order of row.
  [[nodiscard]] const Dual& dual() const { return merged_.variables.empty() ? original_ : merged_; }

  /// An empty β or empty outputs give zeros.
  [[nodiscard]] DualPoint merge(const DualPoint& point) const;

  /// Fills each variable's first copies to their bounds, which leaves the fewest support vectors.
  [[nodiscard]] DualPoint split(DualPoint point) const;

 private:
  const Dual& original_;
  /// Has no variables if it would equal the original.
  Dual merged_;
  std::vector<Index> merged_of_;
};

/// A dual being solved in this process. The dual and the Gram matrix must outlive it.
class LocalSolve {
 public:
  /// Starts at a feasible point near `start`, which may lack its outputs, or be empty for 0.
  LocalSolve(const Dual& dual, const Gram& gram, const DualPoint& start, const SolverLimits& limits,
             ThreadPool& pool, Pass precision = Pass::reconstruction)
      : merged_(dual),
        state_(merged_.dual(), make_feasible(merged_.dual(), merged_.merge(start).beta), gram, pool,
               precision),
        solver_(state_, dual.groups, limits, pool) {
    if (!start.outputs.empty()) state_.adopt(merged_.merge(start));
  }

  /// The point's outputs may then not start a solve that is certified.
  void allow_screening() { state_.allow_screening(); }

  /// May be called again with a tighter tolerance or a later `last_step`.
  Status solve(double tolerance, std::int64_t last_step = INT64_MAX) {
    constexpr double kErrorShare = 0.45;
    state_.allow_error(kErrorShare * tolerance);
    return solver_.solve(tolerance, last_step);
  }

  [[nodiscard]] DualPoint point() const { return merged_.split(state_.point()); }
  [[nodiscard]] double violation() const { return solver_.violation(); }
  [[nodiscard]] std::int64_t steps() const { return solver_.steps(); }

 private:
  MergedDual merged_;
  LocalState state_;
  DecompositionSolver solver_;
};

}  // namespace karush
