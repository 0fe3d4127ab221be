// Weights, classes, bad arguments, and starting from an earlier model.

#include "support.h"

namespace karush::test {
namespace {

TEST(Weights, ZeroRemovesARowAndKeepsTheNumbering) {
  Table data = table({{9}, {-1}, {1}}, {1, 0, 1});
  Table kernel = table({{81, -9, 9}, {-9, 1, -1}, {9, -1, 1}}, data.labels);
  data.weights = kernel.weights = {0, 1, 1};
  for (const auto& [rows, type] :
       {std::pair(data, KernelType::linear), std::pair(kernel, KernelType::precomputed)}) {
    const Model model = train(rows.dataset(), {.kernel = {.type = type}});
    EXPECT_EQ(model.support_rows(), (std::vector<std::uint32_t>{1, 2}));
    EXPECT_TRUE(near(model.decision_values(rows.view()), {9, -1, 1}, 1e-12));
  }
}

TEST(Weights, MeanRepetitionForEveryFormulation) {
  Table weighted = clouds(90, 3, 3, 3);
  Table repeated{.columns = 3};
  for (std::size_t i = 0; i < weighted.size(); ++i) {
    weighted.weights.push_back(static_cast<double>(i % 4));
    for (std::size_t k = 0; k < i % 4; ++k) {
      repeated.values.insert(repeated.values.end(), weighted.row(i).begin(), weighted.row(i).end());
      repeated.labels.push_back(weighted.labels[i]);
    }
  }
  for (const Formulation formulation : {Formulation::svc, Formulation::nu_svc, Formulation::svr,
                                        Formulation::nu_svr, Formulation::one_class}) {
    const SvmOptions options{.formulation = formulation,
                             .balance_classes = formulation == Formulation::svc,
                             .tol = 1e-10};
    EXPECT_TRUE(near(train(weighted.dataset(), options).decision_values(weighted.view()),
                     train(repeated.dataset(), options).decision_values(weighted.view()), 1e-8))
        << to_string(formulation);
  }
}

TEST(Weights, AClassOfNoWeightKeepsItsPlaceAndNeverWins) {
  const Table cube = table(
      {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {0, 1, 1}, {1, 0, 0}, {1, 0, 1}, {1, 1, 0}, {1, 1, 1}},
      {0, 0, 0, 1, 1, 1, 2, 2});
  for (const bool probability : {false, true}) {
    const Model model =
        train(cube.dataset(), {.C = 100, .class_weight = {{0, 0}}, .probability = probability});
    EXPECT_EQ(model.classes(), (std::vector<double>{0, 1, 2}));
    const std::vector<double> labels = model.predict(cube.view());
    EXPECT_EQ(std::ranges::count(labels, 0), 0);
    EXPECT_EQ(std::vector(labels.begin() + 3, labels.end()), (std::vector<double>{1, 1, 1, 2, 2}));
    if (probability) {
      EXPECT_EQ(model.probabilities(cube.view()).size(), 3 * cube.size());
    }
  }
}

TEST(Weights, OnOneClassAloneGiveThatClass) {
  const Table data = clouds(20, 2, 2, 1);
  for (const Formulation formulation : {Formulation::svc, Formulation::linear_svc}) {
    const Model model =
        train(data.dataset(),
              {.formulation = formulation, .kernel = linear().kernel, .class_weight = {{0, 0}}});
    EXPECT_EQ(model.predict(data.view()), std::vector<double>(data.size(), 1));
  }
}

TEST(Weights, OfClassesChangeNuSvc) {
  const Table data = clouds(100, 2, 2, 3, 2);
  SvmOptions options{.formulation = Formulation::nu_svc};
  const std::vector<double> plain = train(data.dataset(), options).decision_values(data.view());
  options.class_weight = {{1, 2}};
  EXPECT_FALSE(near(train(data.dataset(), options).decision_values(data.view()), plain, 0.1));
}

TEST(Probabilities, OneRowInAClassIsEnough) {
  const Table data = table({{-1}, {1}}, {0, 1});
  const Model model = train(data.dataset(), {.probability = true});
  EXPECT_TRUE(near(model.probabilities(data.view()), {2.0 / 3, 1.0 / 3, 1.0 / 3, 2.0 / 3}, 1e-4));
}

TEST(Probabilities, AreCalibratedOnHeldOutRows) {
  // Unit Gaussians at ±1 have P(+ | x) = 1 / (1 + e^(−2x)).
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  Table data{.columns = 1};
  for (int i = 0; i < 4000; ++i) {
    data.labels.push_back(i % 2);
    data.values.push_back(2 * (i % 2) - 1 + normal(random));
  }
  SvmOptions options = linear();
  options.probability = true;
  const auto p = train(data.dataset(), options).probabilities(table({{-1}, {0.5}}).view());
  EXPECT_TRUE(near(p, {0.881, 0.119, 0.269, 0.731}, 0.03));
}

TEST(Retraining, ReachesTheSameOptimumInFewerSteps) {
  const Table data = clouds(1500, 4, 2, 3, 2);
  const Model cold = train(data.dataset(), {.C = 11});
  const Model warm = retrain(train(data.dataset(), {.C = 10}), data.dataset(), {.C = 11});
  EXPECT_NEAR(warm.certificate().dual_objective, cold.certificate().dual_objective, 1e-2);
  EXPECT_LT(warm.certificate().iterations, cold.certificate().iterations);
  EXPECT_EQ(retrain(cold, data.dataset(), {.C = 11}).certificate().iterations, 0);

  const Table other = clouds(300, 4, 2, 9);
  EXPECT_EQ(retrain(cold, other.dataset()).certificate().status, Status::optimal);
}

TEST(Arguments, AreRefusedByName) {
  const Table data = clouds(10, 2, 2, 1);
  const std::vector<std::pair<SvmOptions, std::string>> cases{
      {{.C = 0}, "C must"},
      {{.C = std::nan("")}, "C must"},
      {{.kernel = {.gamma = -1}}, "gamma"},
      {{.kernel = {.degree = -1}}, "degree"},
      {{.nu = 1.5}, "nu must"},
      {{.tol = 0}, "tol"},
      {{.class_weight = {{7, 1}}}, "class 7"},
      {{.class_weight = {{0, 0}, {1, 0}}}, "positive weight"},
      {{.kernel = {.type = KernelType::precomputed}}, "square"},
      {{.formulation = Formulation::svr, .probability = true}, "need a classifier"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(contains(error_of([&] { train(data.dataset(), c.first); }), c.second));
  }
}

TEST(Arguments, BadDataIsRefusedByPlace) {
  const auto error_with = [](const std::function<void(Table&)>& spoil) {
    Table data = clouds(10, 2, 2, 1);
    spoil(data);
    return error_of([&] { train(data.dataset()); });
  };
  EXPECT_TRUE(contains(error_with([](Table& t) { t.values[7] = NAN; }), "row 3, column 1"));
  EXPECT_TRUE(contains(error_with([](Table& t) { t.labels[4] = INFINITY; }), "label of row 4"));
  EXPECT_TRUE(contains(error_with([](Table& t) { t.labels.pop_back(); }), "10 rows and 9 labels"));
  EXPECT_TRUE(contains(error_with([](Table& t) { t.labels.assign(10, 1); }), "1 class"));
  EXPECT_TRUE(contains(error_with([](Table& t) { t.weights.assign(10, -1); }), "weight of row 0"));

  const Table asymmetric = table({{1, 0.5}, {0, 1}}, {0, 1});
  EXPECT_TRUE(contains(
      error_of([&] { train(asymmetric.dataset(), {.kernel = {.type = KernelType::precomputed}}); }),
      "symmetric"));
  const Model model = train(asymmetric.dataset());
  EXPECT_TRUE(
      contains(error_of([&] { (void)model.predict(table({{1, 2, 3}}).view()); }), "3 columns"));
}

}  // namespace
}  // namespace karush::test
