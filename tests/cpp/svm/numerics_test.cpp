// Small inputs on which SVM solvers are known to hang, overflow or cancel.

#include "support.h"

namespace karush::test {
namespace {

TEST(Numerics, AHugeOffsetUnderAPolynomial) {
  const Table data = table({{1, 99999}, {2, 99999}}, {-1, 1});
  const Model model =
      train(data.dataset(), {.kernel = {.type = KernelType::poly, .gamma = 0.5, .degree = 2}});
  EXPECT_TRUE(near(model.decision_values(data.view()), {-1, 1}, 1e-3));
  EXPECT_LT(model.certificate().iterations, 10);
}

TEST(Numerics, KernelValuesPastFloat32AndPastFloat64) {
  const LibsvmData data = read_libsvm(data_file("degree-ten.svm"));
  SvmOptions options{.kernel = {.type = KernelType::poly, .gamma = 9, .degree = 10}};
  const Model model = train(data.dataset(), options);
  EXPECT_EQ(model.certificate().status, Status::optimal);
  EXPECT_EQ(model.predict(data.rows.view()), data.labels);
  options.kernel.degree = 100;
  EXPECT_TRUE(contains(error_of([&] { train(data.dataset(), options); }), "scale the features"));
}

TEST(Numerics, AnRbfKernelFarFromTheOrigin) {
  const LibsvmData data = read_libsvm(data_file("large-offset.svm"));
  const Model model = train(data.dataset(), {.kernel = {.gamma = 1000}, .C = 100});
  EXPECT_TRUE(near(model.machines()[0].coefficients, {3.0332, -3.0332}, 1e-4));
  for (const Model& m : {model, Model::from_bytes(model.to_bytes())}) {
    EXPECT_TRUE(near(m.decision_values(data.rows.view()), {1, -1}, 1e-9));
  }
}

TEST(Numerics, ALinearKernelFarFromTheOrigin) {
  Table data = clouds(400, 3, 2, 6);
  const std::vector<double> expected = train(data.dataset(), linear()).decision_values(data.view());
  for (double& value : data.values) value += 1e7;
  const Model model = train(data.dataset(), linear());
  EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
  EXPECT_TRUE(near(model.decision_values(data.view()), expected, 1e-2));
}

TEST(Numerics, RowsThatAreAllButZero) {
  Table data{.columns = 2, .values = std::vector<double>(60)};
  data.values[7] = 3.7e-208;
  for (int i = 0; i < 30; ++i) data.labels.push_back(i % 2);
  const Model model = train(data.dataset(), linear());
  EXPECT_EQ(model.certificate().status, Status::optimal);
  for (const double weight : model.w().values) EXPECT_LT(std::abs(weight), 1e-200);
  EXPECT_EQ(train(data.dataset()).certificate().status, Status::optimal);
}

TEST(Numerics, OneClassWithTinyMultipliers) {
  const Table data = table({{1, 2, 3}, {1, 2, 3.1}, {1, 2, 3.2}});
  const Model model =
      train(data.dataset(),
            {.formulation = Formulation::one_class, .kernel = {.gamma = 1.0 / 3}, .nu = 0.02});
  EXPECT_NEAR(model.decision_values(data.view())[1], 1.98e-4, 1e-6);
}

TEST(Numerics, OneClassWithEveryRowAtItsBound) {
  const Model model =
      train(clouds(20, 2, 1, 1).dataset(), {.formulation = Formulation::one_class, .nu = 1});
  EXPECT_TRUE(std::isfinite(model.machines()[0].bias));
  EXPECT_EQ(model.certificate().status, Status::optimal);
}

TEST(Numerics, NuSvcSaysWhenThereIsNoMargin) {
  const Table data = table({{1}, {1}, {2}, {2}}, {1, -1, 1, -1});
  EXPECT_TRUE(
      contains(error_of([&] { train(data.dataset(), {.formulation = Formulation::nu_svc}); }),
               "the margin is zero at nu = 0.5"));
}

TEST(Numerics, NuSvcGivesTheLargestFeasibleNu) {
  Table data = clouds(20, 2, 1, 1);
  data.labels[0] = data.labels[1] = 1;
  EXPECT_TRUE(
      contains(error_of([&] { train(data.dataset(), {.formulation = Formulation::nu_svc}); }),
               "at most 0.2,"));
}

TEST(Numerics, RegressionOnAConstant) {
  Table data = clouds(20, 2, 1, 1);
  data.labels.assign(20, 7.5);
  const Model model =
      Model::from_bytes(train(data.dataset(), {.formulation = Formulation::svr}).to_bytes());
  EXPECT_TRUE(model.support_rows().empty());
  EXPECT_TRUE(near(model.predict(data.view()), data.labels, 1e-12));
}

}  // namespace
}  // namespace karush::test
