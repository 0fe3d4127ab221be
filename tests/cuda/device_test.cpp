// The device's answers, judged by the processor's. Runs on a GPU, and on the host back end.

#include <thread>

#include "../cpp/support.h"

namespace karush::test {
namespace {

const Control kOnDevice{.device = Device::cuda};

void expect_like_the_processor(const Table& data, SvmOptions options, const Table& unseen) {
  options.tol = 1e-6;
  const Model model = train(data.dataset(), options, kOnDevice);
  const Certificate certificate = model.certificate();
  const Status solved = certificate.convex ? Status::optimal : Status::stationary;
  EXPECT_EQ(certificate.status, solved);
  EXPECT_EQ(verify(model, data.dataset()).status, solved);
  EXPECT_EQ(verify(model, data.dataset(), kOnDevice).status, solved);
  if (certificate.convex) {
    const double expected = train(data.dataset(), options).certificate().dual_objective;
    EXPECT_NEAR(certificate.dual_objective, expected, 1e-7 * std::abs(expected));
  }
  EXPECT_TRUE(near(model.decision_values(unseen.view(), kOnDevice),
                   model.decision_values(unseen.view()), 1e-8));
}

TEST(Device, SolvesEveryFormulationWithEveryKernel) {
  const Table data = clouds(330, 5, 3, 1);
  for (const Formulation formulation : {Formulation::svc, Formulation::nu_svc, Formulation::svr,
                                        Formulation::nu_svr, Formulation::one_class}) {
    for (const KernelType type :
         {KernelType::rbf, KernelType::linear, KernelType::poly, KernelType::sigmoid,
          KernelType::tanimoto, KernelType::laplacian}) {
      SCOPED_TRACE(std::string(to_string(formulation)) + " " + std::string(to_string(type)));
      const Kernel kernel{.type = type, .gamma = type == KernelType::sigmoid ? 0.01 : 0.2};
      expect_like_the_processor(data, {.formulation = formulation, .kernel = kernel, .nu = 0.7},
                                clouds(40, 5, 3, 2));
    }
  }
}

TEST(Device, TakesSeveralRoundsWithWeights) {
  Table data = clouds(2500, 4, 2, 3, 2);
  for (std::size_t i = 0; i < data.size(); ++i) data.weights.push_back(static_cast<double>(i % 3));
  expect_like_the_processor(data, {.C = 3}, clouds(300, 4, 2, 4));
}

TEST(Device, MultipliesRareColumnsAsASparseMatrix) {
  Table data = wide_and_sparse(400, 5);
  expect_like_the_processor(data, {.kernel = {.gamma = 0.5}}, wide_and_sparse(60, 6));
  for (std::size_t i = 0; i < data.size(); i += 2) data.values[i * data.columns + 7] = 0.9;
  expect_like_the_processor(data, {.kernel = {.gamma = 0.5}}, wide_and_sparse(60, 6));
}

// A GPU's blocks have at most 2,048 members, and then about 16,400 targets.
TEST(FullSizeBlocks, HaveTheirEdgesCrossedBothWays) {
  for (const Table& data : {clouds(17'000, 4, 2, 11, 10), wide_and_sparse(17'000, 12)}) {
    const Model model = train(data.dataset(), {.kernel = {.gamma = 0.5}, .C = 0.1}, kOnDevice);
    EXPECT_GT(model.support_rows().size(), 4096U);
    EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
    EXPECT_NEAR(verify(model, data.dataset(), kOnDevice).kkt_violation,
                model.certificate().kkt_violation, 1e-9);
    EXPECT_TRUE(near(model.decision_values(data.view(), kOnDevice),
                     model.decision_values(data.view()), 1e-8));
  }
}

TEST(FullSizeBlocks, ComeFromRowsThatAreReadInPlace) {
  const Table data = clouds(50'000, 80, 3, 14, 4);
  const Model model = train(data.dataset(), {}, kOnDevice);
  EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
  const Model alone = train(data.dataset(), {}, {.threads = 1, .device = Device::cuda});
  EXPECT_EQ(alone.machines()[2].coefficients, model.machines()[2].coefficients);
}

TEST(Device, GivesTheSameBitsOnEveryRunAndThreadCount) {
  const Table data = wide_and_sparse(200, 13);
  const Grid grid{.Cs = {1}, .gammas = {0.5}, .folds = 4};
  const auto values = [&](int threads) {
    const Control control{.threads = threads, .device = Device::cuda};
    return tune(data.dataset(), {}, grid, control).model.decision_values(data.view(), control);
  };
  EXPECT_EQ(values(1), values(4));
}

TEST(Device, TakesDifferencesWhereProductsWouldCancel) {
  Table data = clouds(300, 3, 2, 7);
  for (std::size_t i = 0; i < data.size(); i += 3) data.values[i * data.columns] += 1e7;
  expect_like_the_processor(data, {.kernel = {.gamma = 1}}, data);
}

TEST(Device, FindsTheHardMarginOrItsWitness) {
  const Table apart = table({{0, 0}, {2, 2}, {-1, 0}, {3, 2}}, {-1, 1, -1, 1});
  const Model model = train(apart.dataset(), linear(kHardMargin), kOnDevice);
  EXPECT_TRUE(near(model.w().values, {0.5, 0.5}, 1e-9));
  const Table crossed = table({{0, 0}, {1, 1}, {0, 1}, {1, 0}}, {-1, -1, 1, 1});
  EXPECT_THROW(train(crossed.dataset(), linear(kHardMargin), kOnDevice), NotSeparableError);
}

TEST(Device, TunesAndCalibrates) {
  const Table data = clouds(300, 4, 2, 8, 2);
  const SvmOptions options{.probability = true};
  const Grid grid{.Cs = {1, 10}, .gammas = {0.1}, .folds = 3};
  const Tuning on_device = tune(data.dataset(), options, grid, kOnDevice);
  const Tuning on_host = tune(data.dataset(), options, grid);
  EXPECT_NEAR(on_device.trials[1].mean_score, on_host.trials[1].mean_score, 0.01);
  EXPECT_TRUE(near(on_device.model.probabilities(data.view(), kOnDevice),
                   on_host.model.probabilities(data.view()), 0.05));
}

TEST(Device, CertifiesAStoppedFit) {
  const Table data = clouds(600, 4, 2, 9, 2);
  const Model model = train(data.dataset(), {.max_iter = 20}, kOnDevice);
  EXPECT_EQ(model.certificate().status, Status::iteration_limit);
  EXPECT_NEAR(model.certificate().kkt_violation, verify(model, data.dataset()).kkt_violation,
              1e-10);
}

TEST(Device, NeverTakesAnOverflowForADistanceOfZero) {
  const Table data = clouds(300, 2, 2, 15);
  const Model model = train(data.dataset(), {.kernel = {.gamma = 1}});
  const Table far = table({{1e200, -1e200}});
  EXPECT_EQ(model.decision_values(far.view(), kOnDevice)[0], model.machines()[0].bias);
  const Table beyond = table({{1e308, 1e308}});
  EXPECT_TRUE(contains(error_of([&] { (void)model.decision_values(beyond.view(), kOnDevice); }),
                       "too large for float64"));
}

TEST(Device, PredictsFromSeveralThreads) {
  const Table data = clouds(300, 4, 3, 10);
  const Model model = train(data.dataset());
  std::vector<double> theirs;
  std::thread other([&] { theirs = model.predict(data.view(), kOnDevice); });
  const std::vector<double> ours = model.predict(data.view(), kOnDevice);
  other.join();
  EXPECT_EQ(ours, model.predict(data.view()));
  EXPECT_EQ(theirs, ours);
}

}  // namespace
}  // namespace karush::test

int main(int argc, char** argv) {
  using namespace karush;
  ::testing::InitGoogleTest(&argc, argv);
  try {
    train(test::clouds(4, 1, 2, 0).dataset(), {}, test::kOnDevice);
  } catch (const Error& error) {
    std::puts(error.what());
    return 1;
  }
  return RUN_ALL_TESTS();
}
