#include "svm/train/sample_start.h"

#include <algorithm>
#include <cmath>

#include "svm/formulations/options.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

/// With fewer rows, the extra solves cost about what they save.
constexpr std::size_t kFewestRowsToSample = 120'000;
/// One row in this many is in the sample.
constexpr std::uint64_t kSampleStride = 16;
/// The share of the variables that is kept, over the share of the sample's that are not 0. Each
/// support vector that is missed costs more than many rows that are kept in vain.
constexpr double kNearMargin = 2;
constexpr double kMostKeptShare = 0.4;

std::size_t distinct_row_count(const Task& task) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < task.rows.size(); ++i)
    count += i == 0 || task.rows[i] != task.rows[i - 1];
  return count;
}

/// By a hash of the row, so that no order of the rows biases the sample.
bool is_sampled(Index row) { return (scramble(row) >> 32) % kSampleStride == 0; }

Task part_of(const Task& task, std::span<const Index> variables) {
  Task part{.dual = {.variables = {}, .groups = task.dual.groups, .sums = task.dual.sums},
            .rows = {},
            .unit = task.unit};
  for (const Index i : variables) {
    part.dual.variables.push_back(task.dual.variables[i]);
    part.rows.push_back(task.rows[i]);
  }
  return part;
}

/// The sum of the sizes of each group's boxes.
PerGroup capacity_of(const Dual& dual) {
  PerGroup capacity{};
  for (const Variable& v : dual.variables) capacity[v.group] += v.upper - v.lower;
  return capacity;
}

Task sample_of(const Task& task) {
  std::vector<Index> variables;
  for (Index i = 0; i < task.rows.size(); ++i) {
    if (is_sampled(task.dual.variables[i].row)) variables.push_back(i);
  }
  Task sample = part_of(task, variables);
  const PerGroup own = capacity_of(sample.dual);
  const PerGroup whole = capacity_of(task.dual);
  for (std::size_t g = 0; g < task.dual.groups; ++g) {
    if (sample.dual.sums[g] != 0) sample.dual.sums[g] *= own[g] / whole[g];
  }
  return sample;
}

/// The `count` variables that are nearest to violating at 0, given the function and its biases.
std::vector<Index> nearest_to_margin(const Dual& dual, const Gram& gram, const Terms& function,
                                     const PerGroup& biases, std::size_t count, ThreadPool& pool) {
  std::vector<double> distances(dual.variables.size());
  for_each_sum(gram, Pass::float32, function, std::span(dual.variables), pool,
               [&](std::size_t i, double output) {
                 const Variable& variable = dual.variables[i];
                 const double excess = variable.residual(0, output) - biases[variable.group];
                 distances[i] = std::fmax(variable.upper > 0 ? -excess : excess, -kInfinity);
               });
  std::vector<Index> variables = all_indices(distances.size());
  std::ranges::nth_element(variables, variables.begin() + count, {},
                           [&](Index i) { return std::pair(distances[i], i); });
  variables.resize(count);
  std::ranges::sort(variables);
  return variables;
}

}  // namespace

std::optional<Solution> find_sample_start(const Task& task, const Gram& gram,
                                          const SvmOptions& options, ThreadPool& pool) {
  const std::size_t size = task.rows.size();
  if (options.max_iter >= 0 || !options.shrinking || is_hard_margin(options) ||
      gram.linear_points() != nullptr || distinct_row_count(task) < kFewestRowsToSample)
    return std::nullopt;
  const Task sample = sample_of(task);
  if (sample.rows.empty()) return std::nullopt;
  SvmOptions rough = options;
  rough.tol = std::max(options.tol, 0.02);
  const Solution first =
      solve_by_decomposition(sample, gram, rough, {}, pool, Pass::reconstruction);
  const Terms function = terms_of(sample.dual, first.point.beta);
  const double share = kNearMargin * static_cast<double>(function.rows.size()) /
                       static_cast<double>(sample.rows.size());
  if (first.ending != Status::optimal || share == 0 || share > kMostKeptShare) return std::nullopt;

  const auto count = static_cast<std::size_t>(share * static_cast<double>(size));
  const std::vector<Index> near =
      nearest_to_margin(task.dual, gram, function, first.biases, count, pool);
  const Solution second =
      solve_by_decomposition(part_of(task, near), gram, options, {}, pool, Pass::reconstruction);
  Solution start{.point = {.beta = std::vector<double>(size)}, .steps = first.steps + second.steps};
  for (std::size_t k = 0; k < near.size(); ++k) start.point.beta[near[k]] = second.point.beta[k];
  return start;
}

}  // namespace karush
