#pragma once

// How a machine is solved. Every choice of method is made here, from the problem's shape alone.
// Tests and benchmarks force a method by changing the plan.

#include <cstddef>
#include <cstdint>

#include "kernel/gram/cache.h"
#include "problem/linear_problem.h"
#include "solvers/decomposition/solver.h"
#include "svm/formulations/task.h"

namespace karush {

/// What the caller has to start from.
enum class Guess : std::uint8_t {
  none,
  /// The multipliers of a model with other options or rows.
  other_model,
  /// Those of a stopped fit, or of the whole task that this one is a fold of.
  near_optimum,
};

struct TaskShape {
  /// The task's training rows.
  std::size_t rows = 0;
  std::size_t variables = 0;
  /// The multiply-adds in one kernel value.
  double work = 0;
  /// If the kernel is linear and on the processor: the columns that the task uses, and all those of
  /// the data. Otherwise 0.
  std::size_t linear_columns = 0;
  std::size_t data_columns = 0;
  /// Whether the processor would compute a kernel value each time that it is needed.
  bool can_cache = false;
  /// Whether all the float64 values are in memory.
  bool is_stored = false;
  bool has_float32 = false;
  bool is_quantised = false;
  /// With quantised rows: about the most that 16-bit storage could move a decision value.
  double storage_noise = 0;
  /// False for a model that is too wide to hold w, and so must be optimal by its multipliers alone.
  bool stores_w = true;
  bool is_on_cluster = false;
  Guess guess = Guess::none;
  /// How many solves from far away share these kernel values, as the folds of a search do.
  std::size_t solves = 0;
};

TaskShape shape_of(const Task& task, const Gram& gram, Guess guess);

struct Plan {
  /// `starts.h` has the last three.
  enum class Start : std::uint8_t {
    guess,   ///< the caller's, or else 0
    tile,    ///< steps from there on one tile of all the variables, which is often the whole solve
    linear,  ///< Newton steps on w
    sample,  ///< a solve on the rows that a sample shows to be near the margin
  };
  enum class Solver : std::uint8_t {
    decomposition,   ///< two-variable steps on tiles (`solvers/decomposition`)
    nearest_points,  ///< the same, on the classes' convex hulls
  };
  /// What an interior-point method works on, if the steps converge slowly (`rescue.h`).
  enum class Rescue : std::uint8_t {
    none,
    on_columns,  ///< of a linear kernel
    on_factor,   ///< a low-rank factor of the kernel matrix
    as_qp,       ///< a linear hard margin's w and b
  };

  Start start = Start::guess;
  Solver solver = Solver::decomposition;
  SolverLimits limits{};
  Rescue rescue = Rescue::none;
  std::int64_t steps_before_rescue = INT64_MAX;
  CachePolicy cache{};
  /// Whether float32 may prove rows to be beyond the margin (`screening.h`), where it has a bound.
  bool screens = false;
  /// Whether the answer is a linear kernel's w, which can be more accurate than Σ βx.
  bool finds_w = false;
};

/// How a model's machines share `cache_size`. The number of threads has no part in it.
struct Sharing {
  /// The whole kernel matrix if that is cheap. Many targets share some lines if it does not fit.
  CachePolicy table{};
  /// The most machines that may be solved at once, and the `cache_size` of each.
  std::size_t machines = 1;
  double cache_size = 0;
};

struct KernelSpace;
Sharing sharing_for(const KernelSpace& space, const TrainingSet& set, const SvmOptions& options);

Plan plan_for(const TaskShape& shape, const SvmOptions& options);

/// The highest rank of a factor on which a rescue takes no longer than these two-variable steps.
std::size_t affordable_rank(std::size_t rows, std::int64_t steps, const SvmOptions& options);

/// A linear formulation with the L2 penalty is solved by Newton's method, after this many passes of
/// coordinate ascent. A cluster makes none, and the L1 penalty has proximal Newton steps alone.
int ascent_passes_for(const LinearSummary& problem);

/// Users read a linear hard margin directly, and more digits than the tolerance asks cost little.
inline constexpr double kLinearMarginAim = 1e-9;

// How far solutions may be from optimal, where nothing is certified. The first three are KKT
// violations, and the last is a relative duality gap.

/// A sample only has to show which rows are near the margin.
inline constexpr double kRoughForSample = 0.02;
/// A score moves little with the last digits of a solution.
inline constexpr double kRoughForScores = 0.05;
/// A sigmoid's two parameters are fitted to many values, and need each only roughly.
inline constexpr double kRoughForSigmoid = 0.2;
inline constexpr double kRoughGapForSigmoid = 1e-3;

}  // namespace karush
