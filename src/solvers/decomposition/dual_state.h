#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "kernel/gram/gram.h"
#include "problem/dual.h"
#include "solvers/decomposition/proposal.h"

namespace karush {

/// A larger tile would not stay in the last-level cache.
inline constexpr std::size_t kLargestWorkingSet = 2048;

/// The subproblem of one round: some variables, with all the others fixed.
struct WorkingSet {
  /// Holds the variables' rows.
  const Gram* gram = nullptr;
  std::vector<Variable> variables;
  std::vector<double> beta;
  /// As they were when the set was made.
  std::vector<double> residuals;
  /// Empty, or how much the changes to β since then have raised f at each row.
  std::vector<double> output_changes{};

  [[nodiscard]] bool is_free(std::size_t i) const { return variables[i].is_free(beta[i]); }
  void move(std::size_t i, double step) { beta[i] = variables[i].moved(beta[i], step); }

  [[nodiscard]] std::vector<Index> rows() const {
    std::vector<Index> rows(variables.size());
    std::ranges::transform(variables, rows.begin(), &Variable::row);
    return rows;
  }
};

/// A feasible β and its residuals, kept where the rows are: in this process or on a cluster. The
/// solver reaches the rows in no other way, and begins by reconstructing the gradient.
class DualState {
 public:
  virtual ~DualState() = default;

  /// As for the state's `Gram`.
  [[nodiscard]] virtual bool has_float32() const = 0;
  [[nodiscard]] virtual double work_per_value() const = 0;

  /// The worst `count` variables of the up set and of the low set, for each equality. With
  /// `shrinking`, variables that are at a bound and far from violating stop being active.
  virtual Proposal propose(std::size_t count, bool shrinking) = 0;

  /// In rising order.
  virtual std::vector<Index> active_variables() = 0;

  /// Requires active variables, in rising order.
  virtual WorkingSet make_working_set(std::span<const Index> variables) = 0;

  /// Gives the variables the solved set's β, and updates the residuals of the active ones.
  virtual void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) = 0;

  /// Makes every variable active, with a residual computed from the rows and β in float64.
  /// Returns an estimate of the rounding error in a residual.
  virtual double reconstruct_gradient() = 0;
};

}  // namespace karush
