#include "support.h"

namespace karush::test {
namespace {

/// Six weighted rows, two of them tied across the classes. The expected values are scikit-learn's.
Evaluation six_rows() {
  Predictions predictions{.labels = {0, 0, 0, 1, 1, 1}};
  for (const double p : {0.1, 0.4, 0.4, 0.7, 0.8, 0.9}) {
    predictions.probabilities.insert(predictions.probabilities.end(), {1 - p, p});
  }
  Evaluation evaluation({0, 1});
  evaluation.add(Row{0, 0, 1, 1, 0, 1}, predictions, Row{1, 2, 1, 3, 1, 1});
  return evaluation;
}

TEST(Scores, CurvesCountWeightsAndTies) {
  Row thresholds;
  Row recalls;
  Row precisions;
  Row false_positive_rates;
  for (const OperatingPoint& point : six_rows().operating_points(1)) {
    thresholds.push_back(point.threshold);
    recalls.push_back(point.recall());
    precisions.push_back(point.precision());
    false_positive_rates.push_back(point.false_positive_rate());
  }
  EXPECT_EQ(thresholds, (Row{0.9, 0.8, 0.7, 0.4, 0.1}));
  EXPECT_TRUE(near(recalls, {0.2, 0.2, 0.8, 1, 1}, 1e-15));
  EXPECT_TRUE(near(precisions, {1, 0.5, 0.8, 0.625, 5.0 / 9}, 1e-15));
  EXPECT_TRUE(near(false_positive_rates, {0, 0.25, 0.25, 0.75, 1}, 1e-15));
  EXPECT_NEAR(six_rows().score(Metric::auc).value, 0.75, 1e-15);
  EXPECT_EQ(six_rows().confusion_matrix(), (std::vector<Row>{{3, 1}, {1, 4}}));

  const std::vector<CalibrationBin> bins = six_rows().calibration_curve(1, 2);
  ASSERT_EQ(bins.size(), 2);
  EXPECT_TRUE(near({bins[0].mean_probability, bins[0].observed_share, bins[1].mean_probability,
                    bins[1].observed_share},
                   {0.325, 0.25, 0.76, 0.8}, 1e-15));
}

TEST(Scores, BeyondTheRowsKeptOnlyAucIsSampled) {
  Evaluation all({0, 1});
  Evaluation some({0, 1}, {}, 2000);
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (int i = 0; i < 10'000; ++i) {
    const Row truth{i < 6000 ? 0.0 : 1.0};
    const double value = truth[0] - 0.5 + normal(random);
    const Predictions row{.labels = {value > 0 ? 1.0 : 0.0}, .class_scores = {-value, value}};
    all.add(truth, row);
    some.add(truth, row);
  }
  EXPECT_EQ(some.rows(), 10'000);
  EXPECT_EQ(some.rows_kept(), 2000);
  EXPECT_EQ(some.score(Metric::f1).value, all.score(Metric::f1).value);
  EXPECT_NEAR(some.score(Metric::auc).value, all.score(Metric::auc).value, 0.04);
}

TEST(Folds, KeepGroupsWholeAndClassesEven) {
  Table data = clouds(300, 2, 2, 1);
  std::vector<std::uint32_t> groups(data.size());
  for (std::uint32_t i = 0; i < data.size(); ++i) {
    groups[i] = 1000 + i / 3;
    data.labels[i] = i < 15 ? 1 : 0;
  }
  for (const Split& split : make_splits(data.dataset(), {}, 5, groups)) {
    EXPECT_EQ(split.test.size(), 60);
    EXPECT_EQ(std::ranges::count_if(split.test, [](auto row) { return row < 15; }), 3);
    for (const std::uint32_t row : split.test) {
      EXPECT_TRUE(std::ranges::binary_search(split.test, row - row % 3));
    }
  }
}

}  // namespace
}  // namespace karush::test
