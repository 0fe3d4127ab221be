#pragma once

// `TileSolver`'s two-variable steps in float32, by one team of threads on a tile that stays on the
// device.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "backends/cuda/threads.h"
#include "solvers/decomposition/tile_solver.h"

namespace karush::cuda {

/// A working set on the device.
struct TileProblem {
  struct Member {
    Variable variable;
    double beta;
    /// Centred and scaled.
    float residual;
  };

  Dense<float> tile;
  const Member* members;
  unsigned groups;
  double unit;
  float goal;
  unsigned max_steps;
  /// Takes each β, and then the number of steps.
  double* results;
};

/// What the steps read most often, in the team's own memory.
struct TileState {
  double beta[kTeamItems];
  float residuals[kTeamItems];
  float half_diagonal[kTeamItems];
  /// The variable's group if it can move that way, and `kMaxGroups` if not.
  std::uint8_t rises_in[kTeamItems];
  std::uint8_t falls_in[kTeamItems];
  /// The last step, over the unit.
  float step;

  KARUSH_ON_DEVICE void set(std::size_t i, const Variable& variable, double value) {
    beta[i] = value;
    rises_in[i] = value < variable.upper ? variable.group : kMaxGroups;
    falls_in[i] = value > variable.lower ? variable.group : kMaxGroups;
  }
};

KARUSH_ON_DEVICE inline void run_steps(const TileProblem& problem, TileState& state) {
  constexpr float kNone = -std::numeric_limits<float>::infinity();
  const auto size = static_cast<unsigned>(problem.tile.rows);
  const auto line = [&](std::size_t i) { return problem.tile.values + i * problem.tile.stride; };
  Team::for_each(size, [&](unsigned i) {
    const TileProblem::Member member = problem.members[i];
    state.set(i, member.variable, member.beta);
    state.residuals[i] = member.residual;
    state.half_diagonal[i] = line(i)[i] / 2;
  });

  unsigned steps = 0;
  // The groups take turns, until all have met the goal in a row.
  for (unsigned group = 0, converged = 0; converged < problem.groups && steps < problem.max_steps;
       group = group + 1 == problem.groups ? 0 : group + 1) {
    const simd::Choice<float> up = Team::best(
        size, [&](unsigned i) { return state.rises_in[i] == group ? state.residuals[i] : kNone; });
    const Variable rising = problem.members[up.index].variable;
    const float* up_line = line(up.index);
    Team::meet();

    // The partner with the largest gain, slope² / curvature (Fan, Chen and Lin, 2005).
    bool violates = false;
    const float own = state.half_diagonal[up.index];
    const float least_curvature = std::abs(own) * kEpsilon<float> + 1e-30F;
    const std::size_t low =
        Team::best(size, [&](unsigned i) {
          const float curvature = own + state.half_diagonal[i] - up_line[i];
          const float slope = up.score - state.residuals[i];
          const bool falls = state.falls_in[i] == group && slope > 0;
          violates |= falls && slope > problem.goal;
          return falls ? slope * slope / std::max(curvature, least_curvature) : kNone;
        }).index;
    if (!Team::meet(violates)) {
      ++converged;
      continue;
    }

    if (Team::is_leader()) {
      const Variable falling = problem.members[low].variable;
      const VariablePair pair{rising, falling, state.beta[up.index], state.beta[low]};
      const double step = pair.step((up.score - state.residuals[low]) * problem.unit,
                                    curvature_of(own, state.half_diagonal[low], up_line[low]),
                                    steps >= exact_steps(size));
      state.set(up.index, rising, rising.moved(pair.rising_beta, step));
      state.set(low, falling, falling.moved(pair.falling_beta, -step));
      state.step = scaled_step<float>(step, problem.unit);
    }
    Team::meet();
    const float* low_line = line(low);
    Team::for_each(
        size, [&](unsigned i) { state.residuals[i] -= state.step * (up_line[i] - low_line[i]); });
    converged = 0;
    ++steps;
  }
  Team::for_each(size, [&](unsigned i) { problem.results[i] = state.beta[i]; });
  if (Team::is_leader()) problem.results[size] = steps;
}

/// Changes `set.beta` until its violation is at most `goal`, or `max_steps` are taken. Returns the
/// number of steps. The set may have at most `kTeamItems` variables.
inline std::int64_t take_steps(WorkingSet& set, Dense<float> tile, std::size_t groups, double goal,
                               std::int64_t max_steps, Stream& stream) {
  const ResidualScale scale(set);
  std::vector<TileProblem::Member> members;
  members.reserve(set.beta.size());
  for (std::size_t i = 0; i < set.beta.size(); ++i) {
    members.push_back({set.variables[i], set.beta[i], scale.residual<float>(set, i)});
  }
  const auto on_device = stream.upload(members);
  const Array<double> results = stream.allocate<double>(members.size() + 1);
  const TileProblem problem{.tile = tile,
                            .members = on_device.get(),
                            .groups = static_cast<unsigned>(groups),
                            .unit = scale.unit,
                            .goal = scale.goal<float>(goal),
                            .max_steps = static_cast<unsigned>(max_steps),
                            .results = results.get()};
  in_one_team(stream, [=] KARUSH_ON_DEVICE() {
    KARUSH_IN_TEAM TileState state;
    run_steps(problem, state);
  });
  set.beta = stream.download(results, members.size() + 1);
  const auto steps = static_cast<std::int64_t>(set.beta.back());
  set.beta.pop_back();
  return steps;
}

}  // namespace karush::cuda
