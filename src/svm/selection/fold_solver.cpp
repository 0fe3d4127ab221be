#include "svm/selection/fold_solver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/sample.h"
#include "kernel/gram/tabulated_gram.h"
#include "svm/selection/folds.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

std::vector<Index> distinct_points_of(const Task& task) {
  std::vector<Index> points;
  points.reserve(task.rows.size());
  for (const Variable& variable : task.dual.variables) points.push_back(variable.row);
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

/// Compares a few sums in both precisions. The rows' magnitudes would not show all of the error:
/// rows in clusters that lie far apart lose their differences when they are rounded to float32.
double measure_float32_error(const Gram& gram, std::span<const Index> points, ThreadPool& pool) {
  Terms terms;
  for (const Index point : evenly_spaced(points, 256)) {
    terms.add(point, terms.rows.size() % 2 == 0 ? 1 : -1);
  }
  const std::vector<Index> targets = evenly_spaced(terms.rows, 32);
  std::vector<double> errors(targets.size());
  gram.add_sums(Pass::float64, terms, targets, errors, pool);
  for (double& sum : errors) sum = -sum;
  gram.add_sums(Pass::float32, terms, targets, errors, pool);
  return std::sqrt(sum_of_squares(errors) / static_cast<double>(errors.size() * terms.rows.size()));
}

}  // namespace

FoldSolver::FoldSolver(const Task& whole, const Gram& gram, const SvmOptions& options,
                       ThreadPool& pool, std::size_t solves)
    : gram_(gram),
      pool_(pool),
      points_(distinct_points_of(whole)),
      // A solve needs about a third of the values, some of them several times.
      table_(make_tabulated_gram(gram, points_, static_cast<double>(solves) / 3,
                                 limits_of(options).bytes_beside_tile(), pool)),
      cache_(table_ ? nullptr : gram.with_cache(points_, limits_of(options).bytes_beside_tile())),
      float32_error_(measure_float32_error(this->gram(), points_, pool)) {}

void FoldSolver::for_each(std::size_t folds, const std::function<void(std::size_t)>& work) const {
  // What a cache holds, and so the order of a sum, would depend on the threads' timing.
  const std::size_t together = cache_ ? 1 : folds;
  for (std::size_t first = 0; first < folds; first += together) {
    for_each_fold(together, points_.size(), pool_,
                  [&](std::size_t fold, std::size_t /*threads*/) { work(first + fold); });
  }
}

Pass FoldSolver::precision_for(const Task& task, std::span<const double> beta,
                               double tolerance) const {
  double largest = 0;
  double squares = 0;
  double scaled_squares = 0;
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    const Variable& variable = task.dual.variables[i];
    const double size = beta.empty() ? variable.upper - variable.lower : beta[i];
    const double magnitude = gram_.magnitude(variable.row);
    largest = std::max(largest, magnitude);
    squares += size * size;
    scaled_squares += (size * magnitude) * (size * magnitude);
  }
  // The terms' errors add up like a random walk.
  const double error =
      float32_error_ * std::sqrt(squares) + kEpsilon<float> * largest * std::sqrt(scaled_squares);
  return error <= tolerance / 2 ? Pass::float32 : Pass::float64;
}

Solution FoldSolver::solve(const Task& task, const SvmOptions& options, DualPoint start) const {
  if (precision_for(task, start.beta, options.tol) == Pass::float32) {
    // Each row of a tile costs a pass over a line of the table, so working sets of some hundreds
    // are faster than the largest. The solver sizes its tile by the memory that it may use.
    constexpr double kTileMegabytes = 5;
    SvmOptions limited = options;
    if (table_) limited.cache_size = std::min(options.cache_size, kTileMegabytes);
    Solution solution = solve_task(task, gram(), limited, start, pool_, Pass::float32);
    const double tolerance = dual_tolerance(task, solution.biases, options);
    const bool precise = solution.ending != Status::precision_limit &&
                         precision_for(task, solution.point.beta, tolerance) == Pass::float32;
    if (precise || stopped()) return solution;
    start = std::move(solution.point);
  }
  start.outputs.clear();
  return solve_task(task, gram(), options, start, pool_, Pass::float64);
}

std::vector<double> FoldSolver::decision_values(const Task& task, const Solution& solution,
                                                const SvmOptions& options,
                                                std::span<const Index> points) const {
  const std::vector<double>& beta = solution.point.beta;
  const Pass pass = precision_for(task, beta, dual_tolerance(task, solution.biases, options));
  std::vector<double> values(points.size());
  gram().add_sums(pass, terms_of(task.dual, beta), points, values, pool_);
  for (double& value : values) value = decision_value(solution, value, options);
  return values;
}

double decision_value(const Solution& solution, double output, const SvmOptions& options) {
  const Levels levels = definition_of(options.formulation).levels(solution.biases, options);
  return (output + levels.bias) / (levels.scale > 0 ? levels.scale : 1);
}

double rough_tolerance(double loosest, const Solution& solution, const SvmOptions& options) {
  const std::vector<double>& outputs = solution.point.outputs;
  const double middle = decision_value(solution, median(outputs), options);
  double spread = 0;
  for (const double output : outputs) {
    spread += std::abs(decision_value(solution, output, options) - middle);
  }
  spread *= 2 / static_cast<double>(outputs.size());
  return std::max(options.tol, loosest * std::min(1.0, spread));
}

}  // namespace karush
