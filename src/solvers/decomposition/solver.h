#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "karush/certificate.h"
#include "solvers/decomposition/dual_state.h"
#include "solvers/decomposition/tile_solver.h"

namespace karush {

/// Picks each round's working set from the violators and the last round's free variables.
class Selector {
 public:
  /// The state must outlive it. No set has more than `largest` variables.
  Selector(DualState& state, std::size_t groups, std::size_t largest, bool shrinking)
      : state_(state), groups_(groups), largest_(largest), shrinking_(shrinking) {}

  /// Asks the state for violators at its current point.
  const Proposal& propose();

  /// Whether the next set holds every active variable, and so can be solved to the end.
  [[nodiscard]] bool all_fit() const { return 4 * proposal_.active <= 5 * size(); }

  /// In rising order. Requires a proposal.
  [[nodiscard]] std::vector<Index> choose() const;

  /// Notes which of the chosen variables their round has left free.
  void remember_free(std::span<const Index> chosen, const WorkingSet& set);

 private:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::vector<std::span<const Candidate>> lists() const;
  [[nodiscard]] std::size_t count_near_worst(std::span<const Candidate> list) const;

  DualState& state_;
  std::size_t groups_;
  std::size_t largest_;
  bool shrinking_;
  Proposal proposal_;
  /// The last working set's free variables, the newest members first.
  std::vector<Index> kept_;
};

struct SolverLimits {
  /// If unset, a default that grows with the number of variables.
  std::optional<std::int64_t> max_steps{};
  /// The usual limit on a working set. One that holds all the active variables may be a quarter
  /// larger.
  std::size_t working_set = kLargestWorkingSet / 2;
  bool shrinking = true;
};

/// Solves a dual in rounds. Each picks a working set, solves it roughly on its tile (its square of
/// the Gram matrix), and has the state apply what changed. Rounds run in float32 for as long as the
/// float64 reconstructions of the gradient between them show that this makes progress.
class DecompositionSolver {
 public:
  DecompositionSolver(DualState& state, std::size_t groups, const SolverLimits& limits,
                      ThreadPool& pool);

  /// Goes on from the state's point, and always ends by reconstructing the gradient. Returns
  /// `optimal` if that is within the tolerance, and the reason for stopping if not.
  /// `steps()` will not pass `last_step`.
  Status solve(double tolerance, std::int64_t last_step = INT64_MAX);

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// As of the last reconstruction.
  [[nodiscard]] double violation() const { return violation_; }
  [[nodiscard]] double rounding() const { return rounding_; }

 private:
  /// How a run of rounds between two reconstructions ended.
  enum class Ending : std::uint8_t { converged, drifted, stalled, stopped };

  [[nodiscard]] bool is_at_precision_limit(bool failed, Ending ending) const;
  void propose();
  /// Returns the number of steps.
  std::int64_t solve_tile(WorkingSet& set, double goal);
  Ending run_rounds(double goal);
  [[nodiscard]] std::int64_t steps_left() const;
  [[nodiscard]] bool must_stop() const;

  DualState& state_;
  std::size_t groups_;
  SolverLimits limits_;
  ThreadPool& pool_;
  Pass pass_;
  Selector selector_;
  TileSolver<float> float32_solver_;
  TileSolver<double> float64_solver_;
  /// On the last tile in float32.
  bool took_few_steps_ = true;
  std::size_t most_active_ = 0;
  double violation_ = kInfinity;
  double rounding_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t last_step_ = 0;
};

}  // namespace karush
