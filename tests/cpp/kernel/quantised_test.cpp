// The bounds on 16-bit products and storage, on rows that bring their errors near to the worst
// case.

#include "kernel/gram/cache.h"
#include "simd/dispatch.h"
#include "support.h"

namespace karush::test {
namespace {

constexpr std::size_t kColumns = 141;

/// Column 0 fixes each row's step, and the other values lie just short of halfway between two
/// steps, so that all are rounded the same way. `spread` is how many steps they differ by.
Table rounded_one_way(std::size_t rows, int spread) {
  constexpr double kStep = 0x1p-15;
  std::mt19937 random(1);
  Table data{.columns = kColumns};
  for (std::size_t i = 0; i < rows * kColumns; ++i) {
    const double steps = 2000.499 + static_cast<double>(random() % spread);
    data.values.push_back(kStep * (i % kColumns == 0 ? 32'700 : steps));
  }
  data.labels.resize(rows);
  return data;
}

class Quantised : public ::testing::Test {
 protected:
  void SetUp() override {
    if (simd::routines<float>().quantised_products == nullptr)
      GTEST_SKIP() << "this instruction set has no such products";
  }

  /// The largest share of its bound that an error takes, with and without a cache.
  double worst_share(const Table& data, const Kernel& kernel, const Terms& terms) {
    using Values = CachePolicy::Values;
    const std::vector<Index> all = all_indices(data.size());
    const auto gram = make_gram(data.view(), all, kernel, {}, pool);
    EXPECT_TRUE(gram->is_quantised());
    Row exact(all.size());
    gram->add_sums(Pass::reconstruction, terms, all, exact, pool);
    double squared_norm = 0;
    for (std::size_t i = 0; i < terms.rows.size(); ++i)
      squared_norm += terms.coefficients[i] * exact[terms.rows[i]];

    double worst = 0;
    // Room for no line, for some, and for all.
    for (const auto& [values, bytes] : {std::pair(Values::float32, 0.0),
                                        {Values::fixed_point, 1e5},
                                        {Values::fixed_point, 1e8},
                                        {Values::float32, 1e8}}) {
      const auto cache =
          make_cache({CachePolicy::Lines::on_demand, values, bytes}, *gram, all, pool);
      Row unused(all.size());
      cache->add_sums(Pass::float32, terms, all, unused, pool);
      const BoundedSums sums = cache->bounded_sums(terms, all, pool);
      for (const Index t : all) {
        const double bound = sums.errors[t] + sums.distances[t] * std::sqrt(squared_norm);
        const double share = std::abs(sums.values[t] - exact[t]) / bound;
        EXPECT_LE(share, 1);
        worst = std::max(worst, share);
      }
    }
    return worst;
  }

  Control control;
  ThreadPool pool{control};
};

Terms terms_on(std::size_t rows, const auto& coefficient) {
  Terms terms;
  for (Index i = 0; i < rows; ++i) terms.add(i, coefficient(i));
  return terms;
}

TEST_F(Quantised, ErrorsThatAllPointOneWayComeNearToTheBound) {
  const Kernel cubic{.type = KernelType::poly, .gamma = 1, .coef0 = 0.5};
  // The larger has the bound from blocks of columns.
  for (const std::size_t rows : {300, 1100}) {
    const Terms ones = terms_on(rows, [](Index) { return 1.0; });
    EXPECT_GT(worst_share(rounded_one_way(rows, 50), cubic, ones), 0.1);
  }
  // Nearly equal values are all stored with nearly the same error.
  EXPECT_GT(
      worst_share(rounded_one_way(300, 8), {.gamma = 20}, terms_on(300, [](Index) { return 1.0; })),
      0.01);
}

TEST_F(Quantised, SumsStayWithinTheirBoundAtAnyScale) {
  std::mt19937 random(2);
  std::normal_distribution<double> normal;
  for (const double spread : {0.0, 1.0, 30.0}) {
    Table data = clouds(260, kColumns, 2, 3);
    for (std::size_t i = 0; i < data.values.size(); ++i)
      data.values[i] *=
          i / kColumns == 7 ? 0 : std::exp(-spread * static_cast<double>(i % kColumns) / kColumns);
    const Terms terms = terms_on(
        200, [&](Index i) { return (i % 2 == 0 ? 1 : -1) * std::exp(spread * normal(random)); });
    for (const Kernel& kernel : {Kernel{.gamma = 1e-5}, Kernel{.gamma = 0.005}, Kernel{.gamma = 1},
                                 Kernel{.type = KernelType::poly, .gamma = 0.005}})
      EXPECT_GT(worst_share(data, kernel, terms), 0);
  }
}

TEST_F(Quantised, RowsOnTheBoundaryGetTheLabelsOfFloat64) {
  for (const std::size_t columns : {std::size_t{9}, kColumns}) {
    for (const KernelType type : {KernelType::rbf, KernelType::poly}) {
      const Table data = clouds(150, columns, 3, 4, 2);
      const Model model = train(data.dataset(), {.kernel = {.type = type}});
      const auto labels_of = [&](const Table& rows) {
        return predictions_from(model, model.decision_values(rows.view())).labels;
      };
      // Bisection between rows of two classes leaves points ever nearer to the boundary.
      Table near_boundary{.columns = columns};
      for (std::size_t i = 0; i < 10; ++i) {
        std::array<Row, 2> ends{Row(data.row(i).begin(), data.row(i).end()),
                                Row(data.row(i + 1).begin(), data.row(i + 1).end())};
        const double first = labels_of(table({ends[0]}))[0];
        for (int halvings = 0; halvings < 40; ++halvings) {
          Row middle(columns);
          std::ranges::transform(ends[0], ends[1], middle.begin(),
                                 [](double a, double b) { return (a + b) / 2; });
          near_boundary.values.insert(near_boundary.values.end(), middle.begin(), middle.end());
          ends[labels_of(table({middle}))[0] == first ? 0 : 1] = middle;
        }
      }
      EXPECT_EQ(model.predict(near_boundary.view()), labels_of(near_boundary));
    }
  }
}

}  // namespace
}  // namespace karush::test
