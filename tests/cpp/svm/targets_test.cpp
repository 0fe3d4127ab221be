#include "support.h"

namespace karush::test {
namespace {

constexpr std::size_t kTargets = 3;

/// Rows with three targets of different sizes, or with three labels.
struct ManyTargets {
  ManyTargets(std::size_t rows, std::size_t columns, bool labels)
      : data(clouds(rows, columns, 2, 7)) {
    for (std::size_t k = 0; k < rows * kTargets; ++k) {
      const double value = std::sin(data.row(k / kTargets)[k % kTargets]) * (1 + k % kTargets);
      targets.push_back(labels ? value > 0.5 : value);
    }
    for (std::size_t i = 0; i < rows; ++i) data.weights.push_back(i % 7 == 0 ? 0 : 1 + i % 2);
  }

  [[nodiscard]] Dataset dataset() const { return {data.view(), targets, data.weights, kTargets}; }

  [[nodiscard]] Table alone(std::size_t t) const {
    Table own = data;
    own.labels = of_target(targets, t);
    return own;
  }

  static std::vector<double> of_target(const std::vector<double>& all, std::size_t t,
                                       std::size_t width = 1) {
    std::vector<double> own;
    for (std::size_t k = 0; k < all.size(); ++k) {
      if (k / width % kTargets == t) own.push_back(all[k]);
    }
    return own;
  }

  Table data;
  std::vector<double> targets;
};

void expect_fits_alone(const ManyTargets& many, SvmOptions options) {
  options.predict_by =
      PredictBy::votes;  // A sigmoid comes from rough solves, which depend on the cache.
  const Model fitted = train(many.dataset(), options, {.threads = 3});
  EXPECT_TRUE(fitted.to_bytes() == train(many.dataset(), options, {.threads = 1}).to_bytes());
  const Model model = Model::from_bytes(fitted.to_bytes());
  EXPECT_EQ(model.certificate().status, Status::optimal);
  EXPECT_EQ(verify(model, many.dataset()).status, Status::optimal);
  const MatrixView rows = many.data.view();
  for (std::size_t t = 0; t < kTargets; ++t) {
    const Model own = train(many.alone(t).dataset(), options);
    EXPECT_TRUE(near(ManyTargets::of_target(model.decision_values(rows), t),
                     own.decision_values(rows), 1e-4));
    EXPECT_TRUE(near(ManyTargets::of_target(model.predict(rows), t), own.predict(rows), 1e-4));
    if (!options.probability) continue;
    EXPECT_TRUE(near(ManyTargets::of_target(model.probabilities(rows), t, 2),
                     own.probabilities(rows), 0.02));
  }
}

TEST(Targets, EachMachineIsThatOfItsOwnFit) {
  const Kernel plain{.type = KernelType::linear};
  for (SvmOptions options : std::vector<SvmOptions>{
           {.formulation = Formulation::svr},
           {.formulation = Formulation::nu_svr, .kernel = {.type = KernelType::laplacian}},
           {.formulation = Formulation::svr, .kernel = plain},
           {.formulation = Formulation::linear_svr, .kernel = plain, .squared_loss = true}}) {
    options.tol = 1e-9;
    expect_fits_alone({300, 4, false}, options);
  }
  for (SvmOptions options : std::vector<SvmOptions>{
           {.balance_classes = true},
           {.formulation = Formulation::nu_svc, .nu = 0.08, .probability = true},
           {.formulation = Formulation::linear_svc,
            .kernel = plain,
            .squared_loss = true,
            .class_weight = {{1, 3}},
            .probability = true}}) {
    options.tol = 1e-9;
    expect_fits_alone({300, 4, true}, options);
  }
}

// These sizes give a float64 table, a float32 one, and lines that fill as the machines are solved.
TEST(Targets, ShareAnyCache) {
  for (const double megabytes : {200.0, 40.0, 34.0}) {
    expect_fits_alone({1350, 100, true},
                      {.probability = true, .tol = 1e-6, .cache_size = megabytes});
  }
}

TEST(Targets, CrossValidateAsTheyDoAlone) {
  const ManyTargets many(200, 4, false);
  const SvmOptions options{.formulation = Formulation::svr, .tol = 1e-7};
  const std::vector<Split> splits = make_splits(many.dataset(), options, 3);
  const CrossValidation all = cross_validate(many.dataset(), options, splits);
  double mean = 0;
  for (std::size_t t = 0; t < kTargets; ++t) {
    const CrossValidation own = cross_validate(many.alone(t).dataset(), options, splits);
    EXPECT_NEAR(all.predictions[kTargets + t], own.predictions[1], 1e-4);
    mean += own.scores[0].value / kTargets;
  }
  EXPECT_NEAR(all.scores[0].value, mean, 1e-5);
  EXPECT_EQ(tune(many.dataset(), options, {.Cs = {0.001, 1}, .adaptive = true}).model.options().C,
            1);
}

TEST(Targets, ALabelThatNoRowHasIsNeverPredicted) {
  ManyTargets many(60, 4, true);
  for (std::size_t k = 1; k < many.targets.size(); k += kTargets) many.targets[k] = 0;
  const std::vector<double> labels =
      train(many.dataset(), {.probability = true}).predict(many.data.view());
  EXPECT_EQ(ManyTargets::of_target(labels, 1), std::vector<double>(60));
  many.targets[5] = 2;
  EXPECT_TRUE(contains(error_of([&] { train(many.dataset()); }), "row 1, target 2 is 2"));
  EXPECT_TRUE(contains(
      error_of([&] { train(many.dataset(), {.formulation = Formulation::one_class}); }), "not 3"));
}

}  // namespace
}  // namespace karush::test
