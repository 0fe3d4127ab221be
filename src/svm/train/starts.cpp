#include "svm/train/starts.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "solvers/linear/linear_solver.h"
#include "svm/formulations/formulation.h"

namespace karush {
namespace {

Solution solve_part(const Task& part, const Gram& gram, const SvmOptions& options,
                    ThreadPool& pool) {
  Plan plan = plan_for(shape_of(part, gram, Guess::none), options);
  plan.start = Plan::Start::guess;
  return solve_task(part, gram, options, plan, {}, pool);
}

}  // namespace

Restored restore(const Task& task, const Machine& machine, const ModelData& model) {
  Restored restored{.beta = std::vector<double>(task.rows.size())};
  for (std::size_t i = 0; i < machine.support.size(); ++i) {
    const Index row = model.training_row(machine.support[i]);
    const double coefficient = machine.coefficients[i];
    const std::size_t variable = std::ranges::lower_bound(task.rows, row) - task.rows.begin();
    if (variable == task.rows.size() || task.rows[variable] != row) {
      restored.whole = false;
    } else {
      restored.beta[variable + (is_regressor(model.options) && coefficient < 0)] = coefficient;
    }
  }
  restored.scale = definition_of(model.options.formulation).restore(restored.beta, task.dual);
  return restored;
}

void follow_cost(DualPoint& point, const Dual& dual, double ratio) {
  // Multipliers at their bound tend to grow with C, and free ones to stay as they are.
  constexpr double kLeastBoundedShare = 0.7;
  DualPoint scaled = point;
  scaled.scale(ratio);
  snap_to_bounds(dual, scaled.beta);
  double support = 0;
  double bounded = 0;
  for (std::size_t i = 0; i < scaled.beta.size(); ++i) {
    support += scaled.beta[i] != 0;
    bounded += scaled.beta[i] != 0 && !dual.variables[i].is_free(scaled.beta[i]);
  }
  if (ratio < 1 || dual.sums[0] != 0 || bounded > kLeastBoundedShare * support)
    point = std::move(scaled);
}

Solution find_tile_start(const Task& task, const Gram& gram, const SvmOptions& options,
                         const Plan& plan, const DualPoint& start, ThreadPool& pool) {
  // Over more steps, rounding adds up, which the rounds see to.
  constexpr std::int64_t kMostSteps = 10'000;
  constexpr double kAim = 0.65;

  const MergedDual merged(task.dual);
  const Dual& dual = merged.dual();
  const std::size_t size = dual.variables.size();
  WorkingSet set{.gram = &gram,
                 .variables = dual.variables,
                 .beta = make_feasible(dual, merged.merge(start).beta),
                 .residuals = std::vector<double>(size)};
  const auto outputs = [&] {
    std::vector<double> sums(size);
    for_each_sum(gram, Pass::reconstruction, terms_of(dual, set.beta), dual.variables,
                 &Variable::row, pool, [&](std::size_t i, double sum) { sums[i] = sum; });
    return sums;
  };
  std::ranges::transform(dual.variables, outputs(), set.residuals.begin(), &Variable::residual);
  const double goal = kAim * options.tol * std::min(task.unit, 1.0);
  const std::int64_t most =
      std::min({kMostSteps, plan.steps_before_rescue, plan.limits.max_steps.value_or(kMostSteps)});
  TileSolver<double> solver(pool);
  const std::int64_t steps = solver.solve(set, dual.groups, goal, most);
  pool.monitor().record(steps, goal, goal);

  DualPoint point{.beta = set.beta,
                  .outputs = pool.monitor().stopped() ? outputs() : solver.outputs(set.beta),
                  .rounding = rounding_of(dual, set.beta, gram)};
  point.complete = !pool.monitor().abandoned();
  Solution solution{
      .point = merged.split(std::move(point)), .ending = Status::not_optimal, .steps = steps};
  solution.biases = best_biases(task.dual, solution.point);
  solution.ending = certify(task, solution, options).status;
  return solution;
}

DualPoint find_linear_start(const Task& task, const LinearGram& gram, const SvmOptions& options,
                            ThreadPool& pool) {
  constexpr double kGap = 1e-7;
  constexpr std::int64_t kMostSteps = 200;
  constexpr double kNearBound = 1e-4;
  const bool regression = is_regressor(options);
  const std::size_t stride = regression ? 2 : 1;
  const double epsilon = regression ? options.epsilon : 0;
  std::vector<Index> rows;
  std::vector<double> costs;
  std::vector<double> targets;
  for (std::size_t i = 0; i < task.rows.size(); i += stride) {
    const Variable& variable = task.dual.variables[i];
    rows.push_back(task.rows[i]);
    costs.push_back(variable.upper - variable.lower);
    targets.push_back(variable.target + epsilon);
  }
  const LinearProblem problem{.data = gram.products(pool),
                              .rows = rows,
                              .costs = costs,
                              .targets = std::move(targets),
                              .classifies = !regression,
                              .squared = false,
                              .epsilon = epsilon,
                              .has_bias = true};
  const LinearSolution solution =
      solve_linear(problem, kGap, kMostSteps, ascent_passes_for(problem.summary()), pool);

  DualPoint start{.beta = std::vector<double>(task.rows.size())};
  for (std::size_t k = 0; k < rows.size() && std::isfinite(solution.certificate.duality_gap); ++k) {
    const double beta = solution.point.beta[k];
    start.beta[stride * k + (regression && beta < 0)] = beta;
  }
  snap_to_bounds(task.dual, start.beta, kNearBound);
  return start;
}

std::optional<Solution> find_sample_start(const Task& task, const Gram& gram,
                                          const SvmOptions& options, ThreadPool& pool) {
  constexpr std::uint64_t kRowsPerSampledRow = 16;
  // The share of the variables that is kept, over the share of the sample's that are not 0. Each
  // support vector that is missed costs more than many rows that are kept in vain.
  constexpr double kKeptPerSupport = 2;
  constexpr double kMostKeptShare = 0.4;

  // A hash chooses the sample, so that no order of the rows biases it.
  const std::size_t size = task.rows.size();
  const std::vector<Index> sampled = indices_where(size, [&](Index i) {
    return (scramble(task.dual.variables[i].row) >> 32) % kRowsPerSampledRow == 0;
  });
  if (sampled.empty()) return std::nullopt;
  const Task sample = sample_of(task, sampled);
  SvmOptions rough = options;
  rough.tol = std::max(options.tol, kRoughForSample);
  const Solution first = solve_part(sample, gram, rough, pool);
  const Terms function = terms_of(sample.dual, first.point.beta);
  const double share = kKeptPerSupport * static_cast<double>(function.rows.size()) /
                       static_cast<double>(sampled.size());
  if (first.ending != Status::optimal || share == 0 || share > kMostKeptShare) return std::nullopt;

  Solution start{.point = {.beta = std::vector<double>(size), .outputs = std::vector<double>(size)},
                 .biases = first.biases};
  for_each_sum(gram, Pass::float32, function, task.dual.variables, &Variable::row, pool,
               [&](std::size_t i, double output) { start.point.outputs[i] = output; });
  const std::vector<Index> near = nearest_to_margin(
      task.dual, start, static_cast<std::size_t>(share * static_cast<double>(size)));
  start.point.outputs = {};
  const Solution second = solve_part(part_of(task, near), gram, options, pool);
  for (std::size_t k = 0; k < near.size(); ++k) start.point.beta[near[k]] = second.point.beta[k];
  start.steps = first.steps + second.steps;
  return start;
}

std::vector<Index> nearest_to_margin(const Dual& dual, const Solution& solution,
                                     std::size_t count) {
  std::vector<double> distances(dual.variables.size(), -kInfinity);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const Variable& variable = dual.variables[i];
    const double excess =
        variable.residual(solution.point.outputs[i]) - solution.biases[variable.group];
    if (solution.point.beta[i] == 0)
      distances[i] = std::fmax(variable.upper > 0 ? -excess : excess, -kInfinity);
  }
  std::vector<Index> variables = all_indices(distances.size());
  if (count >= variables.size()) return variables;
  std::ranges::nth_element(variables, variables.begin() + count, {},
                           [&](Index i) { return std::pair(distances[i], i); });
  variables.resize(count);
  std::ranges::sort(variables);
  return variables;
}

}  // namespace karush
