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

/// Stripes that are far narrower than the default γ can follow.
Table stripes(std::size_t rows) {
  std::vector<Row> points;
  Row labels;
  for (std::size_t i = 0; i < rows; ++i) {
    points.push_back({static_cast<double>(i)});
    labels.push_back(static_cast<double>(18 * i / rows % 2));
  }
  return table(points, labels);
}

TEST(AdaptiveSearches, ClimbBeyondTheDefaultGridAndNoOther) {
  const Table data = stripes(240);
  const SearchResult whole = search(data.dataset(), {}, {.Cs = {1}});
  const SearchResult adaptive = search(data.dataset(), {}, {.Cs = {1}, .adaptive = true});
  EXPECT_GT(adaptive.trials[adaptive.best].gamma, whole.trials.back().gamma);
  EXPECT_GT(adaptive.scores[0].value, whole.scores[0].value);
  for (const Trial& trial : adaptive.trials) EXPECT_EQ(trial.C, 1);
}

TEST(AdaptiveSearches, DropPointsEarlyAndScoreTheBestOnEverySplit) {
  const Table data = clouds(2000, 3, 2, 1, 2);
  Grid grid{.Cs = {0.001, 0.1, 1}, .gammas = {0.01, 0.3, 30}};
  const SearchResult whole = search(data.dataset(), {}, grid);
  grid.adaptive = true;
  const SearchResult adaptive = search(data.dataset(), {}, grid);
  EXPECT_LT(std::ranges::min(adaptive.trials, {}, &Trial::rows).rows, data.size() / 2);
  EXPECT_EQ(adaptive.trials[adaptive.best].rows, data.size());
  EXPECT_NEAR(adaptive.scores[0].value, whole.trials[adaptive.best].mean_score, 0.002);
  EXPECT_NEAR(adaptive.scores[0].value, whole.scores[0].value, 0.005);
  EXPECT_EQ(search(data.dataset(), {}, grid, {.threads = 1}).best, adaptive.best);
}

TEST(AdaptiveSearches, KeepTheirBestWhenStoppedAtAnyCallback) {
  const Table data = clouds(100, 2, 2, 1, 2);
  const SvmOptions rival{.formulation = Formulation::linear_svc, .kernel = linear().kernel};
  const Grid grid{.folds = 2, .adaptive = true, .linear = ModelFamily{rival}};
  int kept = 0;
  for (int last = 1;; last += 1 + last / 2) {
    int calls = 0;
    const Control control{
        .threads = 1,
        .progress =
            [&](const Progress&) { return ++calls < last ? Action::proceed : Action::stop; },
        .progress_interval = 0};
    const SearchResult result = search(data.dataset(), {}, grid, control);
    EXPECT_EQ(result.status, calls < last ? Status::optimal : Status::cancelled);
    if (calls < last) break;
    EXPECT_TRUE(kept == 0 || !result.trials.empty());
    if (result.trials.empty()) continue;
    EXPECT_EQ(result.options.C, result.trials[result.best].C);
    EXPECT_FALSE(std::isnan(result.trials[result.best].mean_score));
    ++kept;
  }
  EXPECT_GT(kept, 2);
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
