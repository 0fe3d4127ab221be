// Folds and searches, against a fit for each fold.

#include "support.h"

namespace karush::test {
namespace {

/// The mean accuracy of plain fits.
double plain_score(Table data, const SvmOptions& options, const std::vector<Split>& splits) {
  double sum = 0;
  for (const Split& split : splits) {
    data.weights.assign(data.size(), 0);
    for (const auto row : split.train) data.weights[row] = 1;
    const Row labels = train(data.dataset(), options).predict(data.view());
    const auto right =
        std::ranges::count_if(split.test, [&](auto i) { return labels[i] == data.labels[i]; });
    sum += static_cast<double>(right) / static_cast<double>(split.test.size());
  }
  return sum / static_cast<double>(splits.size());
}

TEST(Searches, ScoreEachPointAsPlainFitsDo) {
  for (const int classes : {2, 3}) {
    const Table data = clouds(150, 4, classes, 1, 2);
    for (SvmOptions options :
         {SvmOptions{.kernel = {.gamma = 0.2}}, linear(),
          SvmOptions{.formulation = Formulation::linear_svc, .kernel = linear().kernel}}) {
      options.tol = 1e-7;
      Grid grid{.Cs = {0.1, 3}, .splits = make_splits(data.dataset(), options, 3)};
      if (options.kernel.gamma) grid.gammas = {0.2};
      const Tuning tuning = tune(data.dataset(), options, grid);
      for (const Trial& trial : tuning.trials) {
        options.C = trial.C;
        const double expected = plain_score(data, options, grid.splits);
        EXPECT_NEAR(trial.mean_score, expected, 1e-12);
        EXPECT_NEAR(cross_validate(data.dataset(), options, grid.splits).scores[0].value, expected,
                    1e-12);
        EXPECT_GE(tuning.trials[tuning.best].mean_score, trial.mean_score);
      }
      EXPECT_EQ(tuning.model.options().C, tuning.trials[tuning.best].C);
    }
  }
}

TEST(Folds, KeepEachGroupTogether) {
  const Table data = clouds(60, 2, 2, 1);
  std::vector<std::uint32_t> groups(data.size());
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = i / 5;
  for (const Split& split : make_splits(data.dataset(), {}, 4, groups)) {
    EXPECT_EQ(split.test.size(), 15);
    for (const auto row : split.test)
      EXPECT_TRUE(std::ranges::binary_search(split.test, row / 5 * 5));
  }
}

TEST(Folds, WithOneClassToTrainOnPredictThatClass) {
  const Table data = table({{0}, {1}, {2}, {3}}, {5, 5, 7, 7});
  const std::vector<Split> splits{{.train = {0, 1}, .test = {2, 3}},
                                  {.train = {2, 3}, .test = {0, 1}}};
  for (const bool balances : {false, true}) {
    const SvmOptions options{.balance_classes = balances, .probability = balances};
    EXPECT_EQ(cross_validate(data.dataset(), options, splits).predictions, (Row{7, 7, 5, 5}));
  }
}

}  // namespace
}  // namespace karush::test
