#include "support.h"

namespace karush::test {
namespace {

const Table kXor = table({{0, 0}, {1, 1}, {0, 1}, {1, 0}}, {1, 1, -1, -1});

std::vector<double> witness_of(const Table& data, const SvmOptions& options) {
  try {
    train(data.dataset(), options);
  } catch (const NotSeparableError& error) {
    return error.weights();
  }
  return {};
}

TEST(HardMargin, GivesTheTextbookAnswer) {
  const LibsvmData data = read_libsvm(data_file("clean.svm"));
  const Model model = train(data.dataset(), linear(kHardMargin));
  const Machine& machine = model.machines()[0];
  EXPECT_TRUE(near(model.w().values, {0.5, 0.5}, 1e-12));
  EXPECT_NEAR(machine.bias, -1, 1e-12);
  EXPECT_NEAR(machine.margin, std::sqrt(2), 1e-12);
  EXPECT_EQ(model.support_rows(), (std::vector<std::uint32_t>{2, 0}));
  EXPECT_TRUE(near(machine.coefficients, {0.25, -0.25}, 1e-12));
  EXPECT_EQ(machine.certificate.status, Status::optimal);
  EXPECT_NEAR(machine.certificate.primal_objective, 0.25, 1e-12);
  EXPECT_NEAR(machine.certificate.dual_objective, 0.25, 1e-12);
}

TEST(HardMargin, XorHasAWitnessUnlessTheKernelSeparatesIt) {
  EXPECT_TRUE(near(witness_of(kXor, linear(kHardMargin)), {0.5, 0.5, 0.5, 0.5}, 1e-9));
  const Model model = train(kXor.dataset(), {.C = kHardMargin});
  EXPECT_EQ(model.certificate().status, Status::optimal);
  EXPECT_TRUE(near(model.decision_values(kXor.view()), kXor.labels, 1e-3));
}

TEST(HardMargin, OnePointWithTwoLabelsIsNamedUnderAnyKernel) {
  const Table data = table({{5, 0}, {1, 2}, {0, 7}, {1, 2}}, {1, 1, -1, -1});
  for (const KernelType type :
       {KernelType::linear, KernelType::rbf, KernelType::poly, KernelType::sigmoid}) {
    const SvmOptions options{.kernel = {.type = type}, .C = kHardMargin};
    EXPECT_TRUE(contains(error_of<NotSeparableError>([&] { train(data.dataset(), options); }),
                         "rows 1 and 3"));
    EXPECT_EQ(witness_of(data, options), (std::vector<double>{0, 1, 0, 1}));
  }
}

TEST(HardMargin, OverlappingCloudsHaveMeansThatCoincide) {
  for (const std::size_t rows : {60, 3000}) {
    const Table data = clouds(rows, 4, 2, 5, 3);
    const std::vector<double> weights = witness_of(data, linear(kHardMargin));
    ASSERT_EQ(weights.size(), rows);
    std::vector<double> sums(2);
    std::vector<double> difference(data.columns);
    for (std::size_t i = 0; i < rows; ++i) {
      ASSERT_GE(weights[i], 0);
      sums[i % 2] += weights[i];
      for (std::size_t j = 0; j < data.columns; ++j) {
        difference[j] += (2 * data.labels[i] - 1) * weights[i] * data.row(i)[j];
      }
    }
    EXPECT_TRUE(near(sums, {1, 1}, 1e-12));
    EXPECT_TRUE(near(difference, {0, 0, 0, 0}, 1e-8));
  }
}

TEST(HardMargin, SeparatesManyClassesWithEveryRowOutsideTheMargin) {
  const Table data = clouds(900, 5, 3, 2);
  const Model model = train(data.dataset(), {.kernel = {.gamma = 0.5}, .C = kHardMargin});
  EXPECT_EQ(model.certificate().status, Status::optimal);
  EXPECT_EQ(model.predict(data.view()), data.labels);
  EXPECT_GE(model.certificate().duality_gap, 0);
  EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
}

TEST(HardMargin, AGapTooSmallForFloat64IsNeitherOptimalNorInseparable) {
  const Table data = table({{0}, {1}, {1 + 1e-9}, {2}}, {1, 1, -1, -1});
  const Model model = train(data.dataset(), {.kernel = {.gamma = 1}, .C = kHardMargin});
  EXPECT_EQ(model.certificate().status, Status::precision_limit);
}

TEST(HardMargin, RefusesAKernelThatIsNotPositiveSemidefinite) {
  const Table kernel = table({{1, 2}, {2, 1}}, {1, -1});
  const SvmOptions options{.kernel = {.type = KernelType::precomputed}, .C = kHardMargin};
  EXPECT_TRUE(contains(error_of([&] { train(kernel.dataset(), options); }), "semi-definite"));
}

}  // namespace
}  // namespace karush::test
