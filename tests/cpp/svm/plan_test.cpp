// Each method of the plan, forced on a small problem and checked by plain sums.

#include "svm/train/plan.h"

#include "certify/svm_certificate.h"
#include "support.h"
#include "svm/train/kernel_space.h"
#include "svm/train/solve_task.h"
#include "svm/train/starts.h"

namespace karush::test {
namespace {

using Start = Plan::Start;
using Solver = Plan::Solver;
using Rescue = Plan::Rescue;
using Lines = CachePolicy::Lines;
using Values = CachePolicy::Values;

struct Fit {
  Fit(Table rows, SvmOptions given) : data(std::move(rows)), options(std::move(given)) {}

  /// The violation of the optimality conditions, by the kernel's definition.
  [[nodiscard]] double violation(const std::vector<double>& beta) const {
    double highest = -kInfinity;
    double lowest = kInfinity;
    for (std::size_t i = 0; i < beta.size(); ++i) {
      const Variable& variable = task.dual.variables[i];
      double residual = variable.target;
      for (std::size_t j = 0; j < beta.size(); ++j) {
        if (beta[j] != 0)
          residual -= beta[j] *
                      plain_kernel(options.kernel, data.row(task.rows[i]), data.row(task.rows[j]));
      }
      if (beta[i] < variable.upper) highest = std::max(highest, residual);
      if (beta[i] > variable.lower) lowest = std::min(lowest, residual);
    }
    return highest - lowest;
  }

  Solution solve(const Plan& plan, const DualPoint& start = {}) {
    Solution solution = solve_task(task, *space.gram, options, plan, start, pool);
    EXPECT_EQ(certify(task, solution, options).status, Status::optimal);
    EXPECT_LE(violation(solution.point.beta), options.tol);
    return solution;
  }

  Table data;
  SvmOptions options;
  Control control{.threads = 2};
  ThreadPool pool{control};
  TrainingSet set{data.dataset(), options};
  KernelSpace space{set, options, pool};
  Task task = make_task(blank_machines(2, options)[0], set, space.points.point_of, options);
};

TEST(Plans, FollowTheShape) {
  const TaskShape tall{.rows = 50'000, .linear_columns = 20, .data_columns = 20};
  EXPECT_EQ(plan_for(tall, linear()).start, Start::linear);
  EXPECT_EQ(plan_for(tall, linear()).rescue, Rescue::on_columns);
  EXPECT_EQ(plan_for(tall, linear(kHardMargin)).solver, Solver::nearest_points);
  EXPECT_EQ(plan_for(tall, linear(kHardMargin)).rescue, Rescue::as_qp);
  EXPECT_EQ(plan_for({.rows = 100, .linear_columns = 5000}, linear()).rescue, Rescue::none);
  EXPECT_EQ(plan_for({.rows = 500'000, .work = 20}, {}).start, Start::sample);
  EXPECT_EQ(plan_for({.rows = 500'000, .work = 20, .guess = Guess::other_model}, {}).start,
            Start::guess);

  EXPECT_EQ(plan_for({.rows = 50, .variables = 50, .is_stored = true}, {}).start, Start::tile);

  TaskShape wide{.rows = 3000, .work = 400, .can_cache = true, .has_float32 = true};
  EXPECT_EQ(plan_for(wide, {}).cache.lines, Lines::on_demand);
  EXPECT_EQ(plan_for(wide, {}).cache.values, Values::float64);
  wide.is_quantised = true;
  EXPECT_EQ(plan_for(wide, {}).cache.values, Values::fixed_point);
  EXPECT_EQ(plan_for(wide, {.cache_size = 0.5}).cache.lines, Lines::none);
  wide.solves = 25;
  EXPECT_EQ(plan_for(wide, {}).cache.lines, Lines::all);
  wide.solves = 0;
  wide.storage_noise = 1;
  EXPECT_EQ(plan_for(wide, {}).cache.values, Values::float32);
  wide.is_on_cluster = true;
  EXPECT_EQ(plan_for(wide, {}).cache.lines, Lines::none);
}

TEST(Plans, MachinesThatAreSolvedAtOnceShareTheCache) {
  const Table data = clouds(900, 100, 6, 1);
  const Control control;
  ThreadPool pool(control);
  for (const double megabytes : {0.5, 4.0, 200.0}) {
    const SvmOptions options{.kernel = {.gamma = 0.01}, .cache_size = megabytes};
    const TrainingSet set(data.dataset(), options);
    const Sharing sharing = sharing_for(KernelSpace(set, options, pool), set, options);
    EXPECT_LE(static_cast<double>(sharing.machines) * sharing.cache_size, megabytes * (1 + 1e-15));
    EXPECT_EQ(sharing.machines > 1, megabytes > 1);
    EXPECT_TRUE(train(data.dataset(), options, {.threads = 1}).to_bytes() ==
                train(data.dataset(), options, {.threads = 4}).to_bytes());
  }
}

TEST(Methods, EachCacheGivesThePlainSumsAndTheOptimum) {
  Fit fit(clouds(300, 40, 2, 1, 4), {.kernel = {.gamma = 0.002}});
  const std::vector<Index> all = all_indices(fit.data.size());
  Terms terms;
  Row expected(all.size());
  for (const Index i : all) {
    terms.add(i, std::sin(i));
    for (const Index j : all)
      expected[j] +=
          std::sin(i) * plain_kernel(fit.options.kernel, fit.data.row(i), fit.data.row(j));
  }
  for (const Values values : {Values::float32, Values::fixed_point, Values::float64}) {
    // The second has room for only some of the lines.
    for (const auto& [lines, bytes] :
         {std::pair(Lines::on_demand, 1e8), {Lines::on_demand, 2e5}, {Lines::all, 0}}) {
      if (lines == Lines::all && values == Values::fixed_point) continue;
      const double rough = values == Values::fixed_point ? 4e-4 : 1e-4;
      const CachePolicy policy{lines, values, bytes};
      const auto cache = make_cache(policy, *fit.space.gram, all, fit.pool);
      for (const Pass pass : {Pass::float32, Pass::float32, Pass::reconstruction}) {
        Row sums(all.size());
        cache->add_sums(pass, terms, all, sums, fit.pool);
        EXPECT_TRUE(near(sums, expected, pass == Pass::float32 ? rough : 1e-12));
      }
      fit.solve({.limits = {.working_set = 64}, .cache = policy});
    }
  }
}

TEST(Methods, OneTileSolvesASmallTaskAndHandsOnAnUnfinishedOne) {
  Fit fit(clouds(100, 4, 2, 1, 2), {.kernel = {.gamma = 0.2}});
  const auto on_tile = [&](const Plan& plan) {
    return find_tile_start(fit.task, *fit.space.gram, fit.options, plan, {}, fit.pool);
  };
  const Solution whole = on_tile({});
  EXPECT_EQ(whole.ending, Status::optimal);
  EXPECT_LE(fit.violation(whole.point.beta), fit.options.tol);
  EXPECT_EQ(fit.solve({.start = Start::tile}).steps, whole.steps);
  const Plan short_of_steps{
      .start = Start::tile, .rescue = Rescue::on_factor, .steps_before_rescue = 5};
  EXPECT_NE(on_tile(short_of_steps).ending, Status::optimal);
  EXPECT_GT(fit.solve(short_of_steps).steps, 5);
}

TEST(Methods, TheLastStepsOnQuantisedRowsStayWithinTheirBound) {
  Fit fit(clouds(900, 100, 2, 1, 8), {.kernel = {.gamma = 1e-4}, .tol = 2e-4});
  if (!fit.space.gram->is_quantised()) GTEST_SKIP() << "this instruction set has no such products";
  const Solution solution =
      fit.solve({.cache = {Lines::on_demand, Values::fixed_point, 1e8}, .screens = true});
  const DualPoint& point = solution.point;
  const DualPoint exact = evaluate(fit.task.dual, point.beta, *fit.space.gram, fit.pool);
  EXPECT_GT(point.output_error, 0);
  for (std::size_t i = 0; i < point.beta.size(); ++i) {
    if (point.beta[i] == 0) continue;
    EXPECT_NEAR(point.outputs[i], exact.outputs[i], point.output_error / 2 + point.rounding);
  }
}

TEST(Methods, TheLinearStartLeavesFewSteps) {
  Fit fit(clouds(500, 4, 2, 1, 2), linear(30));
  EXPECT_LT(10 * fit.solve({.start = Start::linear}).steps, fit.solve({}).steps);
}

TEST(Methods, TheSampleStartFindsNearlyAllSupportVectors) {
  Fit fit(clouds(6000, 2, 2, 1, 0.3), {.kernel = {.gamma = 0.5}});
  const Solution start =
      find_sample_start(fit.task, *fit.space.gram, fit.options, fit.pool).value_or(Solution{});
  const double optimum = fit.solve({.start = Start::sample}).point.alpha_sum();
  EXPECT_NEAR(start.point.alpha_sum(), optimum, 0.1 * optimum);
}

TEST(Methods, ScreeningChangesNoMultiplier) {
  Fit fit(clouds(6000, 10, 2, 1, 1.5), {.kernel = {.gamma = 0.05}});
  const Solution plain = fit.solve({});
  const Solution screened = fit.solve({.screens = true});
  EXPECT_TRUE(near(screened.point.beta, plain.point.beta, 1e-9));
  EXPECT_TRUE(near(screened.point.outputs, plain.point.outputs, 1e-3));
  EXPECT_FALSE(near(screened.point.outputs, plain.point.outputs, 1e-11));  // Some are float32's.
}

TEST(Methods, TheQpFindsTheMarginOfTheNearestPoints) {
  Fit fit(clouds(200, 5, 2, 1, 0.15), linear(kHardMargin));
  const Solution by_steps = fit.solve({.solver = Solver::nearest_points});
  const Solution by_qp = fit.solve({.solver = Solver::nearest_points,
                                    .rescue = Rescue::as_qp,
                                    .steps_before_rescue = 1,
                                    .finds_w = true});
  EXPECT_TRUE(by_qp.was_rescued);
  EXPECT_TRUE(near(by_qp.point.outputs, by_steps.point.outputs, 1e-6));
}

TEST(Methods, TheRescueOnColumnsFindsTheOptimumAtALargeCost) {
  Fit fit(clouds(400, 5, 2, 1, 3), linear(1e4));
  EXPECT_TRUE(fit.solve({.rescue = Rescue::on_columns, .steps_before_rescue = 10, .finds_w = true})
                  .was_rescued);
}

TEST(Methods, TheRescueOnAFactorFindsTheOptimumOfAKernelOfLowRank) {
  Table data = clouds(400, 2, 2, 1, 3);
  for (double& value : data.values) value += 10;
  Fit fit(data, {.kernel = {.type = KernelType::poly, .gamma = 1, .degree = 2}, .C = 100});
  EXPECT_TRUE(fit.solve({.rescue = Rescue::on_factor, .steps_before_rescue = 100}).was_rescued);
}

}  // namespace
}  // namespace karush::test
