#include "svm/train/plan.h"

#include <algorithm>
#include <cmath>

#include "data/row_products.h"
#include "svm/formulations/formulation.h"
#include "svm/train/linear_features.h"

namespace karush {
namespace {

/// The interior-point method holds a square matrix of this order.
constexpr std::size_t kMostRescueColumns = 2000;

double cache_bytes(const SvmOptions& options) { return options.cache_size * 1e6; }

/// The side of the largest tile that fits.
double largest_tile(double bytes) {
  constexpr double kSmallestTile = 16;
  return std::clamp<double>(std::sqrt(bytes / sizeof(double)), kSmallestTile, kLargestWorkingSet);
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

  if (is_hard_margin(options) || shape.guess == Guess::near_optimum) return Plan::Start::guess;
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
  // A solve needs about this share of the values, some of them several times.
  constexpr double kShareUsed = 1.0 / 3;
  // Below this, recomputing a value is faster than paging in memory for its line.
  constexpr double kLeastWorkForLines = 192;
  // Fewer lines than this share of the rows would save less than they cost.
  constexpr double kLeastShareOfLines = 1.0 / 64;
  // With so many rows, lines come from main memory, and moving them costs more than a second pass
  // in float64, unless a value costs so much work.
  constexpr std::size_t kFewestRowsForFloat32Lines = 6000;
  constexpr double kMostWorkForFloat32Lines = 1200;

  const double tile = largest_tile(cache_bytes(options));
  const double bytes = cache_bytes(options) - tile * tile * sizeof(double);
  const double values = static_cast<double>(shape.rows) * static_cast<double>(shape.rows);
  const double uses = kShareUsed * static_cast<double>(shape.solves);
  const bool table_pays = uses * (shape.work - kReadWork) > shape.work / 2 + kWriteWork;
  if (table_pays && shape.has_float32 && values * sizeof(float) <= bytes)
    return {.lines = CachePolicy::Lines::all};
  if (shape.work < kLeastWorkForLines || bytes < kLeastShareOfLines * values * sizeof(double))
    return {};
  // Integer products are as fast for float64 as for float32.
  const bool suits_float32 = shape.has_float32 && shape.is_dense &&
                             shape.rows >= kFewestRowsForFloat32Lines &&
                             shape.work <= kMostWorkForFloat32Lines;
  return {.lines = CachePolicy::Lines::on_demand, .in_float64 = !suits_float32, .bytes = bytes};
}

SolverLimits limits_for(const TaskShape& shape, const CachePolicy& cache,
                        const SvmOptions& options) {
  // Below this, the time goes to the steps, and each one scans the whole working set.
  constexpr double kLeastWorkForLargeSets = 13;
  // Each row of a tile costs a pass over a line of the table, so small tiles are faster there.
  constexpr double kTileFromTable = 800;

  double tile = largest_tile(cache_bytes(options));
  if (cache.lines == CachePolicy::Lines::all) tile = std::min(tile, kTileFromTable);
  const double share = shape.work < kLeastWorkForLargeSets ? 0.5 : 0.75;
  return {.max_steps = options.max_iter < 0 ? std::nullopt : std::optional(options.max_iter),
          .working_set = static_cast<std::size_t>(share * tile),
          .shrinking = options.shrinking};
}

}  // namespace

TaskShape shape_of(const Task& task, const Gram& gram, Guess guess) {
  TaskShape shape{.work = gram.work_per_value(), .has_float32 = gram.has_float32(), .guess = guess};
  for (std::size_t i = 0; i < task.rows.size(); ++i)
    shape.rows += i == 0 || task.rows[i] != task.rows[i - 1] ? 1 : 0;
  if (const LinearGram* linear = gram.linear()) {
    shape.linear_columns = LinearFeatures(task.dual, linear->exact()).columns();
    shape.data_columns = linear->matrix().columns();
  } else if (const ComputedGram* computed = gram.computed()) {
    shape.can_cache = true;
    shape.is_dense = computed->rows().encoding()->layout == Layout::dense;
  }
  return shape;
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
