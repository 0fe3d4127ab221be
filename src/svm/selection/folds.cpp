#include "svm/selection/folds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

/// For each class index, the share of that class's rows.
using ClassShares = std::map<Index, double>;

struct RowGroup {
  std::vector<Index> rows;
  ClassShares shares;
  double squared_shares = 0;
};

std::vector<RowGroup> gather_groups(const TrainingSet& set, std::span<const Index> groups) {
  std::map<Index, RowGroup> by_number;
  for (Index c = 0; c < set.members.size(); ++c) {
    for (const Index row : set.members[c]) {
      RowGroup& group = by_number[groups[row]];
      group.rows.push_back(row);
      group.shares[c] += 1 / static_cast<double>(set.members[c].size());
    }
  }
  std::vector<RowGroup> all;
  for (auto& [number, group] : by_number) {
    for (const auto& [c, share] : group.shares) group.squared_shares += share * share;
    all.push_back(std::move(group));
  }
  return all;
}

/// Like `assign_folds`, with whole groups. From the largest down, each goes to the fold where it
/// adds least to Σ (a fold's share of a class)², which is least when the shares are even.
std::vector<Index> assign_groups(const TrainingSet& set, std::span<const Index> groups,
                                 std::size_t folds, std::uint64_t seed) {
  const std::size_t rows = set.data.rows.rows();
  require(groups.size() == rows, "there are {} rows and {} groups", rows, groups.size());
  const std::vector<RowGroup> all = gather_groups(set, groups);
  require(folds <= all.size(), "{} folds need as many groups, and there are {}", folds, all.size());
  std::vector<Index> order = all_indices(all.size());
  std::mt19937_64 random(seed);
  portable_shuffle(order, random);
  std::ranges::stable_sort(order, std::greater{}, [&](Index g) { return all[g].squared_shares; });

  std::vector<Index> fold_of(rows, kNoIndex);
  std::vector shares(folds, std::vector<double>(set.members.size()));
  std::vector<std::size_t> sizes(folds);
  const std::vector<Index> candidates = all_indices(folds);
  for (const Index g : order) {
    const Index best = std::ranges::min(candidates, {}, [&](Index fold) {
      double increase = 0;
      for (const auto& [c, share] : all[g].shares) increase += share * shares[fold][c];
      return std::pair(increase, sizes[fold]);
    });
    for (const auto& [c, share] : all[g].shares) shares[best][c] += share;
    for (const Index row : all[g].rows) fold_of[row] = best;
    sizes[best] += all[g].rows.size();
  }
  return fold_of;
}

/// Compares a few sums in both precisions. The rows' magnitudes would not show all of the error:
/// rows in clusters that lie far apart lose their differences when they are rounded to float32.
double measure_float32_error(const Gram& gram, std::span<const Index> points, ThreadPool& pool) {
  constexpr std::size_t kTerms = 256;
  constexpr std::size_t kTargets = 32;
  Terms terms;
  for (const Index point : evenly_spaced(points, kTerms)) {
    terms.add(point, terms.rows.size() % 2 == 0 ? 1 : -1);
  }
  const std::vector<Index> targets = evenly_spaced(terms.rows, kTargets);
  std::vector<double> errors(targets.size());
  gram.add_sums(Pass::float64, terms, targets, errors, pool);
  for (double& sum : errors) sum = -sum;
  gram.add_sums(Pass::float32, terms, targets, errors, pool);
  return std::sqrt(sum_of_squares(errors) / static_cast<double>(errors.size() * terms.rows.size()));
}

}  // namespace

std::vector<Index> assign_folds(const TrainingSet& set, std::size_t folds, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Index> fold_of(set.data.rows.rows(), kNoIndex);
  std::size_t assigned = 0;
  for (std::vector<Index> rows : set.members) {
    portable_shuffle(rows, random);
    for (auto row = rows.rbegin(); row != rows.rend(); ++row)
      fold_of[*row] = static_cast<Index>(assigned++ % folds);
  }
  return fold_of;
}

std::vector<Split> splits_of(std::span<const Index> fold_of, std::size_t folds) {
  std::vector<Split> splits(folds);
  for (Index fold = 0; fold < folds; ++fold) {
    for (Index row = 0; row < fold_of.size(); ++row) {
      if (fold_of[row] == kNoIndex) continue;
      (fold_of[row] == fold ? splits[fold].test : splits[fold].train).push_back(row);
    }
  }
  std::erase_if(splits, [](const Split& split) { return split.test.empty(); });
  return splits;
}

std::vector<Split> make_splits(const Dataset& data, const SvmOptions& options, std::size_t folds,
                               std::span<const Index> groups) {
  // A class of weight 0 is not trained on, but is scored.
  SvmOptions unweighted = options;
  unweighted.class_weight.clear();
  const TrainingSet set(data, unweighted);
  std::size_t rows = 0;
  for (const std::vector<Index>& members : set.members) rows += members.size();
  require(folds >= 2 && folds <= rows, "folds must be from 2 to the {} rows, not {}", rows, folds);
  require(folds * rows <= kMaxRows, "{} folds of {} rows are more than the limit of {} rows in all",
          folds, rows, kMaxRows);
  return splits_of(groups.empty() ? assign_folds(set, folds, options.seed)
                                  : assign_groups(set, groups, folds, options.seed),
                   folds);
}

std::vector<Split> checked_splits(std::span<const Split> splits, const TrainingSet& set) {
  require(!splits.empty(), "cross-validation needs at least one split");
  const std::size_t rows = set.data.rows.rows();
  std::vector<Split> checked(splits.begin(), splits.end());
  for (std::size_t s = 0; s < checked.size(); ++s) {
    auto& [train, test] = checked[s];
    const auto exists = [&](Index row) { return row < rows; };
    require(std::ranges::all_of(train, exists) && std::ranges::all_of(test, exists),
            "split {} names a row beyond the {} there are", s, rows);
    std::erase_if(test, [&](Index row) { return set.sample_weights[row] == 0; });
    require(
        !test.empty() && std::ranges::any_of(train, [&](Index row) { return set.weight(row) > 0; }),
        "split {} needs rows of positive weight to train on and to test on", s);
  }
  return checked;
}

TrainingSet training_part(const TrainingSet& whole, const Split& split, const SvmOptions& options) {
  std::vector<double> weights(whole.sample_weights.size());
  for (const Index row : split.train) weights[row] += whole.sample_weights[row];
  return whole.reweighted(weights, options);
}

void for_each_fold(std::size_t count, std::size_t rows, ThreadPool& pool,
                   const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kFewRows = 2000;
  const bool all = rows < kFewRows || count >= 4 * pool.size();
  const std::size_t side_by_side = all && count > 1 ? count : count - count % pool.size();
  const auto run = [&](std::size_t fold) {
    if (!pool.monitor().stopped()) work(fold);
  };
  pool.run(side_by_side, run);
  for (std::size_t fold = side_by_side; fold < count; ++fold) run(fold);
}

FoldSolver::FoldSolver(const Task& whole, const Gram& gram, const SvmOptions& options,
                       ThreadPool& pool, std::size_t solves, const CachePolicy& given)
    : gram_(gram), pool_(pool), points_(distinct_points_of(whole)) {
  TaskShape shape = shape_of(whole, gram, Guess::none);
  shape.solves = solves;
  shared_ = plan_for(shape, options);
  cache_ = make_cache(shared_.cache, gram, points_, pool);
  if (given.lines != CachePolicy::Lines::none) shared_.cache = given;
  float32_error_ = measure_float32_error(this->gram(), points_, pool);
}

void FoldSolver::for_each(std::size_t folds, const std::function<void(std::size_t)>& work) const {
  const std::size_t together = shared_.cache.lines == CachePolicy::Lines::on_demand ? 1 : folds;
  for (std::size_t first = 0; first < folds; first += together) {
    for_each_fold(together, points_.size(), pool_, [&](std::size_t fold) { work(first + fold); });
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

DualPoint FoldSolver::without_others(const Task& task, const DualPoint& point,
                                     std::span<const Index> variables) const {
  DualPoint part{values_at(point.beta, variables), values_at(point.outputs, variables)};
  std::vector<double> others = point.beta;
  for (const Index i : variables) others[i] = 0;
  for_each_sum(
      gram(), Pass::float32, terms_of(task.dual, others), variables,
      [&](Index i) { return task.dual.variables[i].row; }, pool_,
      [&](std::size_t k, double sum) { part.outputs[k] -= sum; });
  return part;
}

Solution FoldSolver::solve(const Task& task, const SvmOptions& options, DualPoint start,
                           Guess guess) const {
  Plan plan = plan_for(shape_of(task, gram(), guess), options);
  plan.limits = shared_.limits;
  if (precision_for(task, start.beta, options.tol) == Pass::float32) {
    Solution solution = solve_task(task, gram(), options, plan, start, pool_, Pass::float32);
    if (!solution.witness.empty()) return solution;
    const double tolerance = dual_tolerance(task, solution.biases, options);
    const bool precise = solution.ending != Status::precision_limit &&
                         precision_for(task, solution.point.beta, tolerance) == Pass::float32;
    if (precise || stopped()) return solution;
    start = std::move(solution.point);
    plan.start = Plan::Start::guess;
  }
  start.outputs.clear();
  return solve_task(task, gram(), options, plan, start, pool_, Pass::float64);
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
