#include "solvers/decomposition/solver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/numbers.h"
#include "data/column_table.h"
#include "kernel/functions/kernel.h"

namespace karush {
namespace {

/// The share of a working set kept for the last one's free variables. At 0, rounds would zigzag.
constexpr double kKeptShare = 0.5;
/// The very worst violators tend to be alike, so that a few steps satisfy them all. New variables
/// are therefore drawn evenly from those within this share of the violation from the worst.
constexpr double kNearWorst = 0.35;
/// The most candidates that are proposed for each member of the set.
constexpr std::size_t kMostChoice = 8;

/// A tile is solved to this share of the violation. Later rounds would undo more.
constexpr double kRoundReduction = 0.25;
/// Rounds aim a little below the tolerance, so that the reconstruction seldom finds it just missed.
constexpr double kAim = 0.9;
/// On quantised rows, they leave room for the bound on the last steps' error.
constexpr double kQuantisedAim = 0.68;
/// Tiles aim lower still, as their steps cost far less than one more round.
constexpr double kTileAim = 0.7;
/// Rounds have stalled after so many that neither lower the violation nor add this share to the
/// gain.
constexpr int kRoundsToStall = 200;
constexpr double kLeastGain = 1e-9;
/// A default cap on steps, since progress can be arbitrarily slow when C·K is huge. It also stops a
/// few fits that would have converged.
constexpr std::int64_t kUsualStepLimit = 1'000'000;
constexpr std::int64_t kStepLimitPerVariable = 20'000;
/// After so many reconstructions that have not halved the violation, rounds change to float64.
constexpr int kMostFloat32Failures = 4;
/// Bounds the outer loop whatever the rounds achieve. A fit needs a handful.
constexpr int kMostReconstructions = 200;
/// Over fewer steps on a tile, the equalities and the tile's own residuals accumulate only about as
/// much rounding as a recomputed sum.
constexpr std::int64_t kStepsToDrift = 10'000;
/// A GPU's steps save copying the tile, but each takes longer than the processor's, and there are
/// no Newton steps among them. It takes at most this many on a tile, for each of its variables.
constexpr std::int64_t kDeviceStepsPerVariable = 2;

/// What the rounds since a reconstruction have done.
struct RoundTotals {
  /// Σ (change · magnitude)², and the largest magnitude among the changed rows.
  double squares = 0;
  double largest = 0;
  /// Σ change · residual, which is one to two times the objective's gain.
  double gain = 0;

  void add(const WorkingSet& set, std::span<const double> before) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      const double change = set.beta[i] - before[i];
      if (change == 0) continue;
      const double magnitude = set.gram->magnitude(set.variables[i].row);
      squares += (change * magnitude) * (change * magnitude);
      largest = std::max(largest, magnitude);
      gain += change * set.residuals[i];
    }
  }

  /// About how far the working residuals have drifted from the true ones.
  [[nodiscard]] double drift(double epsilon) const {
    return epsilon * largest * std::sqrt(squares);
  }
};

/// A step's two variables are rounded separately, and over very many steps the equalities would
/// drift. In each group, a variable that moved and has the room absorbs the drift.
void restore_sums(WorkingSet& set, std::span<const double> before) {
  PerGroup drift{};
  for (std::size_t i = 0; i < before.size(); ++i) {
    drift[set.variables[i].group] += set.beta[i] - before[i];
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    const Variable& variable = set.variables[i];
    const double room = std::min(set.beta[i] - variable.lower, variable.upper - set.beta[i]);
    if (set.beta[i] != before[i] && room > 2 * std::abs(drift[variable.group])) {
      set.beta[i] -= std::exchange(drift[variable.group], 0);
    }
  }
}

}  // namespace

const Proposal& Selector::propose() {
  const std::size_t per_list = size() / (2 * groups_);
  std::size_t wanted = per_list;
  for (const auto list : lists()) wanted = std::max(wanted, 2 * count_near_worst(list));
  proposal_ = state_.propose(std::min(wanted, kMostChoice * per_list), shrinking_);
  return proposal_;
}

/// The free variables, plus about 3√active new ones, as a round costs more with more active.
std::size_t Selector::size() const {
  constexpr std::size_t kFewestNew = 128;
  constexpr std::size_t kMostNew = 1024;
  const auto newcomers = static_cast<std::size_t>(3 * std::sqrt(proposal_.active));
  const std::size_t wanted = proposal_.free + std::clamp(newcomers, kFewestNew, kMostNew);
  return std::min(round_up(wanted, simd::kPanelWidth<float>), largest_);
}

std::vector<std::span<const Candidate>> Selector::lists() const {
  std::vector<std::span<const Candidate>> lists;
  for (std::size_t g = 0; g < groups_; ++g) {
    lists.emplace_back(proposal_.groups[g].up);
    lists.emplace_back(proposal_.groups[g].low);
  }
  return lists;
}

std::size_t Selector::count_near_worst(std::span<const Candidate> list) const {
  const double distance = kNearWorst * proposal_.violation();
  return std::ranges::count_if(list, [&](const Candidate& candidate) {
    return std::abs(candidate.residual - list[0].residual) < distance;
  });
}

std::vector<Index> Selector::choose() const {
  if (all_fit()) return state_.active_variables();
  const std::size_t room = size();
  std::vector<Index> chosen;
  ColumnTable taken(2 * room);
  const auto take = [&](Index variable) {
    if (chosen.size() < room && taken.add(variable) == chosen.size()) chosen.push_back(variable);
  };
  const auto most_kept = static_cast<std::size_t>(kKeptShare * static_cast<double>(room));
  for (std::size_t i = 0; i < std::min(kept_.size(), most_kept); ++i) take(kept_[i]);

  // The lists take turns, and each spreads its draws over its candidates within `kNearWorst`.
  const auto candidates = lists();
  const std::size_t draws = divide_up(room - chosen.size(), candidates.size());
  std::vector<std::size_t> ranges(candidates.size());
  std::ranges::transform(candidates, ranges.begin(),
                         [&](auto list) { return std::max(draws, count_near_worst(list)); });
  for (std::size_t turn = 0; turn < room && chosen.size() < room; ++turn) {
    for (std::size_t l = 0; l < candidates.size(); ++l) {
      const std::size_t rank = turn * ranges[l] / draws;
      if (rank < candidates[l].size()) take(candidates[l][rank].variable);
    }
  }
  for (const Index variable : kept_) take(variable);
  radix_sort(chosen, std::ranges::max(chosen), std::identity{});
  return chosen;
}

void Selector::remember_free(std::span<const Index> chosen, const WorkingSet& set) {
  std::vector<bool> old(chosen.size());
  std::vector<Index> still_free;
  const ColumnTable positions(chosen);
  for (const Index variable : kept_) {
    const Index position = positions.find(variable);
    if (position == kNoIndex) continue;
    old[position] = true;
    if (set.is_free(position)) still_free.push_back(variable);
  }
  kept_.clear();
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!old[i] && set.is_free(i)) kept_.push_back(chosen[i]);
  }
  kept_.insert(kept_.end(), still_free.begin(), still_free.end());
}

DecompositionSolver::DecompositionSolver(DualState& state, std::size_t groups,
                                         const SolverLimits& limits, ThreadPool& pool)
    : state_(state),
      groups_(groups),
      limits_(limits),
      pool_(pool),
      pass_(state.has_float32() ? Pass::float32 : Pass::float64),
      selector_(state, groups, limits.working_set, limits.shrinking),
      float32_solver_(pool),
      float64_solver_(pool) {}

Status DecompositionSolver::solve(double tolerance, std::int64_t last_step) {
  last_step_ = last_step;
  Ending ending = Ending::converged;
  double best = kInfinity;
  const double aim = state_.float32_epsilon() > kEpsilon<float> ? kQuantisedAim : kAim;
  for (int failures = 0, reconstructions = 1;; ++reconstructions) {
    rounding_ = state_.reconstruct_gradient();
    if (pool_.monitor().abandoned()) return Status::cancelled;
    if (!std::isfinite(rounding_)) refuse_overflow();
    propose();
    if (violation_ + rounding_ <= tolerance) return Status::optimal;
    if (steps_left() <= 0 || reconstructions == kMostReconstructions)
      return Status::iteration_limit;
    if (must_stop()) return pool_.monitor().reason();
    if (std::max(violation_, tolerance) <= rounding_) return Status::precision_limit;

    // Variables that were shrunk too soon can undo the rounds' progress at any precision, so
    // it takes several failures to halve the violation, or one near the rounding, to show that
    // precision is the cause.
    const bool failed = violation_ >= best / 2;
    best = std::min(best, violation_);
    failures += static_cast<int>(failed);
    if (is_at_precision_limit(failed, ending)) return Status::precision_limit;
    if (failed && (ending != Ending::converged || failures > kMostFloat32Failures))
      pass_ = Pass::float64;
    ending =
        run_rounds(std::max(std::min(kAim * (tolerance - rounding_), aim * tolerance), rounding_));
  }
}

bool DecompositionSolver::is_at_precision_limit(bool failed, Ending ending) const {
  if (pass_ != Pass::float64) return false;
  return violation_ <= (failed ? 16 : 2) * rounding_ || (failed && ending == Ending::stalled);
}

void DecompositionSolver::propose() {
  const Proposal& proposal = selector_.propose();
  violation_ = proposal.violation();
  most_active_ = std::max(most_active_, proposal.active);
}

std::int64_t DecompositionSolver::steps_left() const {
  const std::int64_t cap =
      limits_.max_steps.value_or(kUsualStepLimit + kStepLimitPerVariable * most_active_);
  return std::min(cap, last_step_) - steps_;
}

bool DecompositionSolver::must_stop() const {
  pool_.monitor().poll();
  return pool_.monitor().stopped() || steps_left() <= 0;
}

std::int64_t DecompositionSolver::solve_tile(WorkingSet& set, double goal) {
  const std::int64_t allowed = steps_left();
  if (pass_ != Pass::float32 || !set.gram->has_float32())
    return float64_solver_.solve(set, groups_, goal, allowed);
  const std::int64_t few = kDeviceStepsPerVariable * std::ssize(set.variables);
  const std::int64_t steps = set.gram->can_take_steps() && took_few_steps_
                                 ? set.gram->take_steps(set, groups_, goal, std::min(allowed, few))
                                 : float32_solver_.solve(set, groups_, goal, allowed);
  took_few_steps_ = steps < few;
  return steps;
}

DecompositionSolver::Ending DecompositionSolver::run_rounds(double goal) {
  const double epsilon = pass_ == Pass::float32 ? state_.float32_epsilon() : kEpsilon<double>;
  RoundTotals totals;
  double best = violation_;
  double gain_at_best = 0;
  for (int idle_rounds = 0; idle_rounds < kRoundsToStall; ++idle_rounds) {
    const std::vector<Index> chosen = selector_.choose();
    WorkingSet set = state_.make_working_set(chosen);
    const std::vector<double> before = set.beta;
    const double round_goal =
        std::max(kTileAim * goal, selector_.all_fit() ? 0 : kRoundReduction * violation_);
    const std::int64_t steps = solve_tile(set, round_goal);
    if (steps > kStepsToDrift) restore_sums(set, before);
    steps_ += steps;
    pool_.monitor().record(steps, violation_, goal);
    state_.apply(chosen, set, pass_);
    if (must_stop()) return Ending::stopped;
    if (set.beta == before) return Ending::stalled;

    totals.add(set, before);
    selector_.remember_free(chosen, set);
    propose();
    if (violation_ <= goal) return Ending::converged;
    if (violation_ <= totals.drift(epsilon)) return Ending::drifted;
    if (violation_ < best || totals.gain - gain_at_best > kLeastGain * std::abs(totals.gain)) {
      best = std::min(best, violation_);
      gain_at_best = totals.gain;
      idle_rounds = 0;
    }
  }
  return Ending::stalled;
}

}  // namespace karush
