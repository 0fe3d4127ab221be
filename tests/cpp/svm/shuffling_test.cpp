// Decision values after a shuffle, against a prediction of the shuffled rows.

#include "svm/scores/shuffling.h"

#include "data/quantiles.h"
#include "data/row_reader.h"
#include "support.h"

namespace karush::test {
namespace {

TEST(ShuffledDecisions, AreThoseOfTheShuffledRows) {
  const Table data = clouds(60, 5, 3, 1, 2);
  const SparseMatrix rows = copy_rows(data.view(), all_indices(data.size()));
  std::vector<Index> order = all_indices(data.size());
  std::rotate(order.begin(), order.begin() + 7, order.end());
  SparseMatrix shuffled = rows;
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const std::size_t j : {1, 2}) shuffled.values[5 * i + j] = rows.values[5 * order[i] + j];
  }
  const Control control;
  ThreadPool pool(control);
  for (const SvmOptions& options :
       {SvmOptions{}, linear(), SvmOptions{.kernel = {.type = KernelType::poly, .coef0 = 1}},
        SvmOptions{.formulation = Formulation::svr},
        SvmOptions{.formulation = Formulation::linear_svc, .kernel = linear().kernel}}) {
    const Model model = train(data.dataset(), options);
    const Row expected = model.decision_values(shuffled.view());
    const Row found = ShuffledDecisions(model, rows, pool).values(1, 3, order);
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t k = 0; k < found.size(); ++k) EXPECT_NEAR(found[k], expected[k], 1e-10);
  }
}

TEST(Quantiles, CountAWeightAsRepeats) {
  const Quantiles weighted(Row{3, kNaN, 1, 2}, Row{0.3, 9, 0.1, 0.2});
  const Quantiles repeated(Row{1, 2, 2, 3, 3, 3}, {});
  for (const auto& [share, value] : {std::pair(0.0, 1.0), {0.25, 2}, {0.5, 2.5}, {1, 3}}) {
    EXPECT_EQ(weighted.at(share), value);
    EXPECT_EQ(repeated.at(share), value);
  }
}

}  // namespace
}  // namespace karush::test
