// Outlying targets in a regression, and outlying rows in a one-class model.

#include "data/statistics.h"
#include "support.h"

namespace karush::test {
namespace {

TEST(UsualRange, IsTheWholeRangeWithoutOutliers) {
  EXPECT_EQ(usual_range(Row{3, 1, 2, 5, 4}).width(), 4);
  EXPECT_EQ(usual_range(Row{0, 0, 0, 0, 0, 0, 0, 0, 0, 1}).width(), 1);
  EXPECT_EQ(usual_range(Row{0.1 + 0.2, 0.3, 7}).width(), 7 - 0.3);
  EXPECT_EQ(usual_range(Row{2, 2}).width(), 0);
}

TEST(UsualRange, IgnoresACodeForMissingValuesHoweverOftenItComes) {
  Row values(500, -9999);
  for (int i = 0; i <= 100; ++i) values.push_back(i);
  EXPECT_NEAR(usual_range(values).lowest, 0, 50);
  EXPECT_EQ(usual_range(values).highest, 100);
}

TEST(Regression, OnSmallTargetsIsNotSpoiltByOneOutlier) {
  Table data = clouds(4000, 4, 1, 1);
  for (std::size_t i = 0; i < data.size(); ++i) data.labels[i] = 1e-4 * data.row(i)[0];
  const Row clean(data.labels.begin() + 1, data.labels.end());
  for (const Formulation formulation :
       {Formulation::svr, Formulation::nu_svr, Formulation::linear_svr}) {
    for (const double outlier : {-1, -9999}) {
      SCOPED_TRACE(std::string(to_string(formulation)) + " " + std::to_string(outlier));
      data.labels[0] = outlier;
      SvmOptions options = linear(1e-3);
      options.formulation = formulation;
      options.epsilon = 1e-7;
      const Model model = train(data.dataset(), options);
      EXPECT_EQ(model.certificate().status, Status::optimal);
      const Row values = model.predict(data.view());
      EXPECT_TRUE(near({values.begin() + 1, values.end()}, clean, 2e-6));
    }
  }
}

TEST(OneClass, LeavesGrossOutliersOutsideAndNoMoreThanNu) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    Table data = clouds(1000, 20, 1, seed);
    for (std::size_t k = 0; k < 6 * data.columns; ++k) data.values[k] *= 10;
    const Model model = train(data.dataset(), {.formulation = Formulation::one_class, .nu = 0.01});
    const Row labels = model.predict(data.view());
    EXPECT_EQ(Row(labels.begin(), labels.begin() + 6), Row(6, -1));
    EXPECT_LE(std::ranges::count(labels, -1), 10);
    EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
  }
}

TEST(OneClass, KeepsRowsInsideThatTheDataRepeatsOften) {
  Table data{.columns = 1};
  for (int i = 0; i < 300; ++i) data.values.push_back(i % 3);
  data.values.push_back(30);
  const SvmOptions options{
      .formulation = Formulation::one_class, .kernel = {.gamma = 1}, .nu = 0.005};
  const Model model = train(data.dataset(), options);
  EXPECT_EQ(model.predict(table({{0}, {1}, {2}, {30}}).view()), (Row{1, 1, 1, -1}));
}

}  // namespace
}  // namespace karush::test
