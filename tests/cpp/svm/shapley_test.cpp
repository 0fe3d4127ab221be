#include <bit>
#include <numeric>

#include "support.h"

namespace karush::test {
namespace {

Table some_rows(Table data, std::size_t first, std::size_t count) {
  return {
      .columns = data.columns,
      .values = {&data.values[first * data.columns], &data.values[(first + count) * data.columns]}};
}

/// Each machine's mean decision value.
std::vector<double> mean_values(const Model& model, const Table& rows) {
  const std::vector<double> values = model.decision_values(rows.view());
  std::vector<double> means(model.machines().size());
  for (std::size_t k = 0; k < values.size(); ++k)
    means[k % means.size()] += values[k] / rows.size();
  return means;
}

/// By the definition, over all coalitions of the players, each of which has `width` features.
std::vector<double> enumerated(const Model& model, std::span<const double> x,
                               const Table& background, std::size_t width = 1) {
  const std::size_t players = x.size() / width;
  const std::size_t machines = model.machines().size();
  std::vector<double> shares(players * machines);
  for (unsigned set = 0; set < 1U << players; ++set) {
    Table mixed = background;
    for (std::size_t k = 0; k < mixed.values.size(); ++k) {
      if ((set >> (k % x.size() / width) & 1) != 0) mixed.values[k] = x[k % x.size()];
    }
    const std::vector<double> worth = mean_values(model, mixed);
    for (std::size_t j = 0; j < players; ++j) {
      const bool is_in = (set >> j & 1) != 0;
      const double others = std::popcount(set) - static_cast<int>(is_in);
      const double weight =
          std::tgamma(others + 1) * std::tgamma(players - others) / std::tgamma(players + 1);
      for (std::size_t m = 0; m < machines; ++m)
        shares[j * machines + m] += (is_in ? weight : -weight) * worth[m];
    }
  }
  return shares;
}

constexpr std::array kExplained{KernelType::rbf, KernelType::laplacian, KernelType::linear};

TEST(Shapley, EqualsEnumeration) {
  for (const KernelType type : kExplained) {
    for (const auto& [columns, gamma] :
         {std::pair(1, 1.0), {2, 0.3}, {7, 2.0}, {10, 0.01}, {10, 0.4}}) {
      Table data = clouds(150, columns, 3, 1);
      // Zeros and ties leave some players out of a pair of rows, and the last column out of all.
      for (std::size_t k = 0; k < data.values.size(); k += 3)
        data.values[k] = std::round(data.values[k] / 2);
      for (std::size_t i = 0; i < 5 && columns > 2; ++i) data.values[(i + 1) * columns - 1] = 0;
      const Model model =
          train(data.dataset(), {.kernel = {.type = type, .gamma = gamma}, .C = 10});
      const Table row = some_rows(data, 0, 1);
      const Table background = some_rows(data, 1, 4);
      const std::vector<double> values = model.shapley_values(row.view(), background.view());
      EXPECT_TRUE(near(values, enumerated(model, row.values, background), 1e-11)) << columns;
      EXPECT_EQ(values, model.shapley_values(row.sparse().view(), background.sparse().view(),
                                             {.threads = 3}));
    }
  }
}

TEST(Shapley, TakesATablesColumnAsOnePlayer) {
  const Table data = clouds(100, 9, 2, 2);
  for (const KernelType type : kExplained) {
    Model model = train(data.dataset(), {.kernel = {.type = type}});
    model.annotations().table.columns.assign(3, {.categories = {"a", "b", "c"}});
    const Table background = some_rows(data, 1, 3);
    EXPECT_TRUE(near(model.shapley_values(some_rows(data, 0, 1).view(), background.view()),
                     enumerated(model, data.row(0), background, 3), 1e-11));
  }
}

TEST(Shapley, RefusesSparseRowsThatAreWiderThanTheTable) {
  const Table data = clouds(50, 3, 2, 5);
  Model model = train(data.dataset(), {});
  model.annotations().table.columns.resize(3);
  const SparseMatrix wide{.values = {1}, .indices = {3}, .offsets = {0, 1}, .columns = 4};
  EXPECT_THROW((void)model.shapley_values(wide.view(), data.view()), InputError);
  EXPECT_THROW((void)model.shapley_values(data.view(), wide.view()), InputError);
}

// A large γ needs many nodes, where a support vector is the row itself.
TEST(Shapley, SumsToTheDecisionValueLessTheMeanOnWideRows) {
  for (const Table& data : {clouds(80, 400, 2, 3), wide_and_sparse(80, 4)}) {
    for (const KernelType type : kExplained) {
      for (const double gamma : {0.0025, 0.1, 30.0}) {
        const Model model = train(data.dataset(), {.kernel = {.type = type, .gamma = gamma}});
        const Table row = some_rows(data, model.support_rows()[0], 1);
        const Table background = some_rows(data, 10, 5);
        const std::vector<double> values = model.shapley_values(row.view(), background.view());
        EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0),
                    mean_values(model, row)[0] - mean_values(model, background)[0], 1e-11);
      }
    }
  }
}

TEST(Shapley, NamesWhatDoesNotFitAndCanBeStopped) {
  const Table data = clouds(50, 3, 2, 5);
  const auto error = [&](const SvmOptions& options, const Table& background,
                         const Control& control = {}) {
    return error_of<Error>([&] {
      (void)train(data.dataset(), options).shapley_values(data.view(), background.view(), control);
    });
  };
  EXPECT_TRUE(contains(error({.kernel = {.type = KernelType::tanimoto}}, data), "not tanimoto"));
  EXPECT_TRUE(contains(error({}, clouds(5, 4, 2, 5)), "the background: the rows have 4 columns"));
  EXPECT_TRUE(contains(error({}, {.columns = 3}), "the background has no rows"));
  EXPECT_TRUE(contains(error({}, data, {.time_limit = 0}), "stopped"));
}

}  // namespace
}  // namespace karush::test
