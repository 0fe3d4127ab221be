// Threads, progress, cancellation and limits.

#include <thread>

#include "support.h"

namespace karush::test {
namespace {

/// Takes minutes to solve, so it is always still running when the clock or a callback stops it.
const SvmOptions kEndless{.kernel = {.gamma = 0.05}, .C = 1e9, .tol = 1e-9};

Table hard_problem(int classes) { return clouds(6000, 6, classes, 2, 4); }

TEST(Threads, NeverChangeTheModel) {
  for (const int classes : {2, 6}) {
    const Table data = clouds(4000, 8, classes, 1, 2);
    const SvmOptions options{.probability = true};
    const Model alone = train(data.dataset(), options, {.threads = 1});
    for (const int threads : {2, 5}) {
      const Model shared = train(data.dataset(), options, {.threads = threads});
      EXPECT_TRUE(shared.to_bytes() == alone.to_bytes());
      EXPECT_EQ(shared.decision_values(data.view(), {.threads = threads}),
                alone.decision_values(data.view(), {.threads = 1}));
    }
  }
}

TEST(Threads, MayShareAModel) {
  const Table data = clouds(500, 4, 3, 1);
  const Model model = train(data.dataset());
  std::vector<std::vector<double>> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (auto& result : results) threads.emplace_back([&] { result = model.predict(data.view()); });
  for (std::thread& thread : threads) thread.join();
  for (const auto& result : results) EXPECT_EQ(result, model.predict(data.view()));
}

TEST(Stopping, ByTheClockLeavesATruthfulCertificate) {
  const Table data = hard_problem(2);
  for (const double seconds : {0.0, 0.05}) {
    const Model model = train(data.dataset(), kEndless, {.time_limit = seconds});
    EXPECT_EQ(model.certificate().status, Status::time_limit);
    const double violation = verify(model, data.dataset()).kkt_violation;
    EXPECT_NEAR(model.certificate().kkt_violation, violation, 1e-5 * violation);
  }
}

TEST(Stopping, ByTheCallbackWhichRunsOnTheCallingThread) {
  for (const int classes : {2, 4}) {
    const Table data = hard_problem(classes);
    const auto caller = std::this_thread::get_id();
    const auto stop_once_started = [&](const Progress& progress) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return progress.iterations > 0 ? Action::stop : Action::proceed;
    };
    const Model model =
        train(data.dataset(), kEndless, {.threads = 2, .progress = stop_once_started});
    EXPECT_EQ(model.certificate().status, Status::cancelled);
    EXPECT_TRUE(model.certificate().checked);
    EXPECT_GT(model.certificate().dual_objective, 0);
  }
}

TEST(Stopping, AtAnyCallbackGivesTheFinishedModelOrSaysSo) {
  const std::vector<std::pair<SvmOptions, int>> fits{
      {{.probability = true}, 2},
      {{.formulation = Formulation::nu_svc, .probability = true}, 3},
      {{.kernel = {.type = KernelType::linear}, .probability = true}, 2},
      {{.kernel = {.type = KernelType::sigmoid}, .probability = true}, 2},
      {{.formulation = Formulation::linear_svc, .kernel = linear().kernel, .probability = true}, 3},
      {{.formulation = Formulation::one_class, .nu = 0.05}, 1}};
  for (const auto& [options, classes] : fits) {
    SCOPED_TRACE(to_string(options.formulation));
    const Table data = clouds(60, 3, classes, 1, 2);
    const std::string finished = train(data.dataset(), options).to_bytes();
    for (const Action action : {Action::stop, Action::abandon}) {
      int unfinished = 0;
      for (int last = 0, calls = 1; last < calls; ++last) {
        calls = 0;
        const auto stop = [&](const Progress&) {
          return calls++ < last ? Action::proceed : action;
        };
        const Model model = train(data.dataset(), options,
                                  {.threads = 1, .progress = stop, .progress_interval = 0});
        if (model.to_bytes() == finished) continue;
        EXPECT_EQ(model.certificate().status, Status::cancelled) << last;
        ++unfinished;
      }
      EXPECT_GT(unfinished, 0);
    }
  }
}

TEST(Stopping, TheReconstructionTooLeavesTheCertificateUnchecked) {
  const Table data = hard_problem(2);
  const auto abandon_once_started = [](const Progress& progress) {
    return progress.iterations > 0 ? Action::abandon : Action::proceed;
  };
  const Model model = train(data.dataset(), kEndless, {.progress = abandon_once_started});
  EXPECT_EQ(model.certificate().status, Status::cancelled);
  EXPECT_FALSE(model.certificate().checked);
  EXPECT_TRUE(std::isnan(model.certificate().kkt_violation));
  EXPECT_FALSE(model.support_rows().empty());
  EXPECT_FALSE(Model::from_bytes(model.to_bytes()).certificate().checked);
}

TEST(Stopping, WhatTheCallbackThrowsEndsTheCall) {
  const Table data = hard_problem(4);
  const Control control{.threads = 3, .progress = [](const Progress& progress) {
                          if (progress.iterations > 0) throw std::range_error("enough");
                          return Action::proceed;
                        }};
  EXPECT_EQ(error_of<std::range_error>([&] { train(data.dataset(), kEndless, control); }),
            "enough");
}

TEST(Limits, ATinyCacheAndNoShrinkingStillReachTheOptimum) {
  const Table data = clouds(800, 4, 2, 1, 2);
  const double expected = train(data.dataset()).certificate().dual_objective;
  for (const SvmOptions& options :
       {SvmOptions{.cache_size = 0.001}, SvmOptions{.shrinking = false}}) {
    const Certificate certificate = train(data.dataset(), options).certificate();
    EXPECT_EQ(certificate.status, Status::optimal);
    EXPECT_NEAR(certificate.dual_objective, expected, 1e-3);
  }
}

TEST(Limits, CostlyKernelValuesGiveOneOptimumHoweverManyAreKept) {
  const Table data = clouds(700, 520, 2, 5, 8);
  const double optimum =
      train(data.dataset(), {.tol = 1e-7, .cache_size = 0.1}).certificate().dual_objective;
  for (const double megabytes : {36, 200}) {  // Room for some of the rows' lines, and for all.
    const SvmOptions options{.tol = 1e-7, .cache_size = megabytes};
    const Model model = train(data.dataset(), options, {.threads = 1});
    EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
    EXPECT_NEAR(model.certificate().dual_objective, optimum, 1e-9 * optimum);
    EXPECT_EQ(train(data.dataset(), options, {.threads = 3}).to_bytes(), model.to_bytes());
  }
}

TEST(Devices, AnAbsentOrUselessOneIsRefused) {
  const Table data = clouds(20, 20, 2, 1);
  const Control on_gpu{.device = Device::cuda};
  const auto refusal = [&](const SvmOptions& options) {
    return error_of<Error>([&] { train(data.dataset(), options, on_gpu); });
  };
  EXPECT_TRUE(contains(refusal({.kernel = {.type = KernelType::precomputed}}), "precomputed"));
  EXPECT_TRUE(contains(refusal({.formulation = Formulation::linear_svc}), "cpu alone"));
  EXPECT_TRUE(contains(error_of([] { parse_device("gpu"); }), "one of cpu, cuda"));
  if (KARUSH_CUDA) return;
  EXPECT_TRUE(contains(refusal({}), "built without CUDA"));
  const Model model = train(data.dataset(), linear());
  EXPECT_TRUE(contains(error_of<Error>([&] { std::ignore = model.predict(data.view(), on_gpu); }),
                       "without CUDA"));
  EXPECT_TRUE(
      contains(error_of<Error>([&] { verify(model, data.dataset(), on_gpu); }), "without CUDA"));
}

}  // namespace
}  // namespace karush::test
