#include "svm/train/plan.h"

#include <algorithm>
#include <cmath>

#include "data/row_products.h"
#include "svm/formulations/formulation.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_features.h"

namespace karush {
namespace {

/// The interior-point method holds a square matrix of this order.
constexpr std::size_t kMostRescueColumns = 2000;

/// A task with so few variables needs all their kernel values anyway.
constexpr std::size_t kVariablesOfOneTile = 256;

double cache_bytes(const SvmOptions& options) { return options.cache_size * 1e6; }

/// The side of the largest tile that fits.
double largest_tile(double bytes) {
  constexpr double kSmallestTile = 16;
  return std::clamp<double>(std::sqrt(bytes / sizeof(double)), kSmallestTile, kLargestWorkingSet);
}

/// Each row of a tile costs a pass over a stored line, so small tiles are faster there.
constexpr double kTileFromTable = 800;

/// What a tile of up to so many variables leaves.
double bytes_for_lines(std::size_t variables, const SvmOptions& options) {
  const double tile = std::min(largest_tile(cache_bytes(options)), static_cast<double>(variables));
  return cache_bytes(options) - tile * tile * sizeof(double);
}

/// A solve needs about this share of the kernel values, some of them several times.
constexpr double kShareUsed = 1.0 / 3;
/// With less work for each byte of a value, recomputing it is faster than paging in its line.
constexpr double kLeastWorkPerByte = 24;

/// With so few quantised rows, the lines and tiles of one solve come to half of the matrix.
constexpr std::size_t kMostRowsOfTable = 1300;

/// About the bytes of kernel values that a machine of so many rows can use.
double bytes_wanted(double rows, const Gram& gram, bool has_table) {
  const double size = gram.is_quantised() ? sizeof(float) : sizeof(double);
  const bool has_lines =
      !has_table && (gram.is_quantised() || gram.work_per_value() >= kLeastWorkPerByte * size);
  // A working set may be three quarters of the largest tile.
  const double tile =
      std::min<double>(4 * rows / 3, has_table ? kTileFromTable : kLargestWorkingSet);
  const double lines = (rows <= kMostRowsOfTable ? 1 : kShareUsed) * rows * rows * size;
  return tile * tile * sizeof(double) + (has_lines ? lines : 0);
}

/// The number of two-variable steps that take as long as a rescue on rows of so many `entries`.
std::int64_t steps_worth_rescue(std::size_t rows, std::size_t columns, double entries) {
  constexpr double kUsualIterations = 30;
  const auto n = static_cast<double>(rows);
  const auto d = static_cast<double>(columns);
  // In multiply-adds: an iteration's fixed part, its passes over the rows and its factorisation,
  // and a step's fixed part and its scan of a tile.
  const double iteration =
      1e4 + n * (100 + 3 * entries + outer_product_work(entries, d)) + d * d * d / 30;
  const double step = 200 + std::min<double>(n, kLargestWorkingSet);
  return std::llround(kUsualIterations * iteration / step);
}

Plan::Start start_for(const TaskShape& shape, const SvmOptions& options) {
  // On tall rows, two-variable steps slow down as C grows, and Newton steps on w do not. Fewer rows
  // fit in one tile, which has Newton steps of its own.
  constexpr std::size_t kFewestRowsForLinear = 2000;
  constexpr std::size_t kFewestRowsPerColumn = 10;
  constexpr std::size_t kMostColumnsForLinear = 500;
  // With fewer rows, the extra solves cost about what they save.
  constexpr std::size_t kFewestRowsToSample = 120'000;

  if (is_hard_margin(options)) return Plan::Start::guess;
  if (shape.is_stored &&
      shape.variables <= std::min<double>(kVariablesOfOneTile, largest_tile(cache_bytes(options))))
    return Plan::Start::tile;
  if (shape.guess == Guess::near_optimum) return Plan::Start::guess;
  if (shape.linear_columns > 0) {
    const std::size_t columns = shape.data_columns;
    const bool has_primal =
        options.formulation == Formulation::svc || options.formulation == Formulation::svr;
    const bool is_tall =
        shape.rows >= std::max(kFewestRowsForLinear, kFewestRowsPerColumn * columns);
    return has_primal && is_tall && columns <= kMostColumnsForLinear ? Plan::Start::linear
                                                                     : Plan::Start::guess;
  }
  const bool may_sample = shape.guess == Guess::none && options.max_iter < 0 && options.shrinking;
  return may_sample && shape.rows >= kFewestRowsToSample ? Plan::Start::sample : Plan::Start::guess;
}

Plan::Rescue rescue_for(const TaskShape& shape, const SvmOptions& options, bool finds_w) {
  // The QP solver holds several copies of the rows.
  constexpr std::size_t kMostQpEntries = 50'000'000;

  if (shape.linear_columns > kMostRescueColumns) return Plan::Rescue::none;
  if (!is_hard_margin(options)) return finds_w ? Plan::Rescue::on_columns : Plan::Rescue::on_factor;
  return finds_w && shape.rows * shape.linear_columns <= kMostQpEntries ? Plan::Rescue::as_qp
                                                                        : Plan::Rescue::none;
}

/// Steps slow down without limit as C or a column's unit grows, and an interior point does not.
std::int64_t steps_before(Plan::Rescue rescue, const TaskShape& shape) {
  // Few fits need more steps than these, unless their kernel matrix is nearly singular.
  constexpr std::int64_t kUsualSteps = 20'000;
  constexpr std::int64_t kUsualStepsPerRow = 50;

  if (rescue == Plan::Rescue::none) return INT64_MAX;
  if (rescue == Plan::Rescue::on_factor)
    return kUsualSteps + kUsualStepsPerRow * static_cast<std::int64_t>(shape.rows);
  return steps_worth_rescue(shape.rows, shape.linear_columns, shape.work);
}

CachePolicy cache_for(const TaskShape& shape, const SvmOptions& options) {
  // In multiply-adds: reading a value from a table, and first writing it there.
  constexpr double kReadWork = 24;
  constexpr double kWriteWork = 60;
  // Fewer lines than this share of the rows would save less than they cost.
  constexpr double kLeastShareOfLines = 1.0 / 32;
  // With more noise, a float64 pass might not correct it.
  constexpr double kMostStorageNoise = 0.02;

  using Values = CachePolicy::Values;
  const double bytes = bytes_for_lines(std::max(shape.rows, shape.variables), options);
  const double values = static_cast<double>(shape.rows) * static_cast<double>(shape.rows);
  const double uses = kShareUsed * static_cast<double>(shape.solves);
  const bool table_pays = uses * (shape.work - kReadWork) > shape.work / 2 + kWriteWork ||
                          (shape.is_quantised && shape.rows <= kMostRowsOfTable);
  if (table_pays && shape.has_float32 && values * sizeof(float) <= bytes)
    return {.lines = CachePolicy::Lines::all, .values = Values::float32};
  // Noise above the tolerance often takes a second float64 pass, which costs more than longer
  // lines.
  const bool is_noisy =
      shape.storage_noise > (values * sizeof(float) <= bytes ? options.tol : kMostStorageNoise);
  const auto [kind, size] = !shape.is_quantised ? std::pair(Values::float64, 8.0)
                            : is_noisy          ? std::pair(Values::float32, 4.0)
                                                : std::pair(Values::fixed_point, 2.0);
  if (shape.work < kLeastWorkPerByte * size || bytes < kLeastShareOfLines * values * size)
    return {};
  return {.lines = CachePolicy::Lines::on_demand, .values = kind, .bytes = bytes};
}

/// What the machines of many targets share, as they all have the same rows.
CachePolicy cache_for_targets(const KernelSpace& space, const TrainingSet& set,
                              const SvmOptions& options) {
  if (set.targets.empty()) return {};
  TaskShape shape =
      shape_of(task_of_all_rows(set, space.points.point_of, options), *space.gram, Guess::none);
  shape.solves = set.targets.size();
  return shape.can_cache ? cache_for(shape, options) : CachePolicy{};
}

SolverLimits limits_for(const TaskShape& shape, const CachePolicy& cache,
                        const SvmOptions& options) {
  // Below this, the time goes to the steps, and each one scans the whole working set.
  constexpr double kLeastWorkForLargeSets = 13;

  double tile = largest_tile(cache_bytes(options));
  if (cache.lines == CachePolicy::Lines::all || shape.is_stored)
    tile = std::min(tile, kTileFromTable);
  const double share = shape.work < kLeastWorkForLargeSets ? 0.5 : 0.75;
  return {.max_steps = options.max_iter < 0 ? std::nullopt : std::optional(options.max_iter),
          .working_set = static_cast<std::size_t>(share * tile),
          .shrinking = options.shrinking};
}

}  // namespace

TaskShape shape_of(const Task& task, const Gram& gram, Guess guess) {
  TaskShape shape{.variables = task.rows.size(),
                  .work = gram.work_per_value(),
                  .has_float32 = gram.has_float32(),
                  .guess = guess};
  for (std::size_t i = 0; i < task.rows.size(); ++i)
    shape.rows += i == 0 || task.rows[i] != task.rows[i - 1] ? 1 : 0;
  shape.is_stored = gram.is_stored();
  if (const LinearGram* linear = gram.linear()) {
    shape.linear_columns = LinearFeatures::count_columns(task.dual, linear->exact());
    shape.data_columns = linear->matrix().columns();
  } else if (const ComputedGram* computed = gram.computed()) {
    shape.can_cache = true;
    shape.is_quantised = gram.is_quantised();
    // Each value's error is spread evenly over a step, and they add up like a random walk.
    double squares = 0;
    for (const Variable& v : task.dual.variables) squares += std::pow(v.upper - v.lower, 2);
    shape.storage_noise =
        fixed_point_step(computed->value_range()) * std::sqrt(squares / 12) / task.unit;
  }
  return shape;
}

Sharing sharing_for(const KernelSpace& space, const TrainingSet& set, const SvmOptions& options) {
  const Gram& gram = *space.gram;
  const std::size_t points = space.points.first.size();
  // Above this work, half of a small matrix costs less than the lines and tiles that a fit needs.
  constexpr double kLeastWork = 48;
  // Quantised rows make the whole matrix for less, and need only a part of it in float64.
  const std::size_t most_rows = gram.is_quantised() ? 600 : 2048;
  constexpr std::size_t kMostMachines = 256;

  const std::size_t classes = set.members.size();
  const bool is_cheap = gram.work_per_value() < kLeastWork
                            ? points <= kVariablesOfOneTile
                            : points <= most_rows || 2 * points <= kVariablesOfOneTile * classes;
  const auto values = static_cast<double>(points * points);
  Sharing sharing{.table = cache_for_targets(space, set, options)};
  using Lines = CachePolicy::Lines;
  if (gram.computed() != nullptr && (is_cheap || sharing.table.lines != Lines::none) &&
      values * sizeof(double) <= bytes_for_lines(2 * points, options))
    sharing.table = {.lines = Lines::all};
  const bool has_table = sharing.table.lines == Lines::all;
  const double size =
      sharing.table.values == CachePolicy::Values::float64 ? sizeof(double) : sizeof(float);
  const double bytes = cache_bytes(options) - (has_table ? values * size : sharing.table.bytes);

  const std::size_t machines = std::max(classes * (classes - 1) / 2, set.data.targets);
  if (machines > 1 && sharing.table.lines != Lines::on_demand) {
    std::vector<double> sizes(classes + 1);
    std::ranges::transform(set.members, sizes.begin(), std::ranges::size);
    std::ranges::sort(sizes, std::greater{});
    sharing.machines = static_cast<std::size_t>(
        std::clamp<double>(bytes / bytes_wanted(sizes[0] + sizes[1], gram, has_table), 1,
                           std::min(kMostMachines, machines)));
  }
  sharing.cache_size = bytes / 1e6 / static_cast<double>(sharing.machines);
  return sharing;
}

Plan plan_for(const TaskShape& shape, const SvmOptions& options) {
  // A cluster's driver has no kernel matrix, only the rows of each working set.
  if (shape.is_on_cluster) return {.limits = limits_for(shape, {}, options)};
  const CachePolicy cache = shape.can_cache ? cache_for(shape, options) : CachePolicy{};
  const bool finds_w = shape.linear_columns > 0 && shape.stores_w;
  const Plan::Rescue rescue = rescue_for(shape, options, finds_w);
  return {.start = start_for(shape, options),
          .solver =
              is_hard_margin(options) ? Plan::Solver::nearest_points : Plan::Solver::decomposition,
          .limits = limits_for(shape, cache, options),
          .rescue = rescue,
          .steps_before_rescue = steps_before(rescue, shape),
          .cache = cache,
          .screens = true,
          .finds_w = finds_w};
}

std::size_t affordable_rank(std::size_t rows, std::int64_t steps, const SvmOptions& options) {
  constexpr double kCopiesOfFactor = 3;
  const double fits = cache_bytes(options) / (kCopiesOfFactor * sizeof(double) * rows);
  auto rank = static_cast<std::size_t>(std::min<double>(fits, std::min(rows, kMostRescueColumns)));
  while (rank > 0 && steps_worth_rescue(rows, rank, rank) > steps) rank = rank * 7 / 8;
  return rank;
}

int ascent_passes_for(const LinearSummary& problem) {
  // Wide sparse rows hardly overlap, so each multiplier can be set almost alone.
  constexpr double kFewestSparseColumns = 1000;
  constexpr double kMostSparseShare = 0.1;
  constexpr int kWidePasses = 300;
  // Many rows to a column overlap more, and make Newton's systems cheap relative to a pass.
  constexpr double kTallRowsPerColumn = 4;
  constexpr int kTallPasses = 100;
  // On dense rows the passes needed grow with cost · ‖x‖², and a Newton step's time with the width.
  constexpr double kFewestDenseEntries = 100;
  constexpr double kLeastNormSum = 10;
  constexpr double kMostNormPerRow = 20;
  constexpr int kDensePasses = 40;

  const auto rows = static_cast<double>(problem.rows);
  const auto columns = static_cast<double>(problem.columns);
  const double entries = static_cast<double>(problem.non_zeros) / rows;
  const bool is_sparse = columns >= kFewestSparseColumns && entries < kMostSparseShare * columns;
  if (is_sparse && rows <= kTallRowsPerColumn * columns) return kWidePasses;
  // A squared loss leaves few multipliers on a bound, and needs few Newton steps.
  if (problem.squared) return 0;
  if (is_sparse) return kTallPasses;
  const double norms = problem.weighted_norms;
  return entries >= kFewestDenseEntries && norms >= kLeastNormSum && norms <= kMostNormPerRow * rows
             ? kDensePasses
             : 0;
}

}  // namespace karush
