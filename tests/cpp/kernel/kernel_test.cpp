// Tiles, sums and predictions in every encoding, against the kernel's definition.

#include "base/buffer.h"
#include "kernel/encoding/encoded_rows.h"
#include "kernel/gram/computed_gram.h"
#include "simd/dispatch.h"
#include "support.h"

namespace karush::test {
namespace {

struct Shape {
  const char* name;
  std::size_t columns;
  /// The value at a column, from a uniform draw in [0, 1).
  double (*value)(std::size_t column, double draw);
  double gamma;
  Layout layout;
};

// A name is all that a test's title needs.
void PrintTo(const Shape& shape, std::ostream* stream) { *stream << shape.name; }

const auto kShapes = std::to_array<Shape>({
    {"dense", 13, [](std::size_t, double u) { return u - 0.3; }, 0.5, Layout::dense},
    {"wide", 1003, [](std::size_t, double u) { return u - 0.3; }, 0.005, Layout::dense},
    {"sparse", 60, [](std::size_t, double u) { return u < 0.1 ? 9 * u : 0; }, 0.5, Layout::sparse},
    {"text", 900,
     [](std::size_t j, double u) { return u * static_cast<double>(j + 2) < 2 ? u + 0.1 : 0; }, 0.2,
     Layout::sparse},
    {"signed_text", 900,
     [](std::size_t j, double u) {
       return u * static_cast<double>(j + 9) < 2 ? std::sin(1e4 * u) : 0;
     },
     0.2, Layout::sparse},
    {"pixels", 50, [](std::size_t, double u) { return std::floor(u * 60 - 10) / 255; }, 2,
     Layout::shorts},
    {"one_hot", 70, [](std::size_t, double u) { return u < 0.2 ? 0.3 : 0; }, 0.4, Layout::flags},
    {"far_clusters", 2, [](std::size_t j, double u) { return (j == 0 && u < 0.5 ? 1e6 : 0) + u; },
     5, Layout::differences},
});

Table draw(const Shape& shape, std::size_t rows) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform;
  Table data{.columns = shape.columns};
  for (std::size_t i = 0; i < rows * shape.columns; ++i) {
    data.values.push_back(shape.value(i % shape.columns, uniform(random)));
  }
  for (std::size_t i = 0; i < rows; ++i) data.labels.push_back(static_cast<double>(i % 3));
  return data;
}

template <class Real>
void check_tile(const Gram& gram, const Table& data, const Kernel& kernel, ThreadPool& pool,
                double tolerance) {
  const std::vector<Index> rows = all_indices(70);
  Buffer<Real> tile(rows.size() * 128);
  gram.fill(rows,
            simd::Block<Real>{tile.data(), rows.size(), round_up(70, simd::kPanelWidth<Real>), 128},
            pool);
  for (const Index i : rows) {
    for (const Index j : rows) {
      ASSERT_NEAR(tile[i * 128 + j], plain_kernel(kernel, data.row(i), data.row(j)),
                  tolerance * gram.magnitude(i) * gram.magnitude(j));
    }
  }
}

class Encodings : public ::testing::TestWithParam<Shape> {
 protected:
  Control control;
  ThreadPool pool{control};
  Table data = draw(GetParam(), 300);
  std::vector<Index> all = all_indices(300);
};

INSTANTIATE_TEST_SUITE_P(All, Encodings, ::testing::ValuesIn(kShapes),
                         ::testing::PrintToStringParamName());

TEST_P(Encodings, FollowTheValues) {
  const Layout expected = GetParam().layout;
  if (expected == Layout::shorts && simd::routines<float>().short_products == nullptr) {
    GTEST_SKIP() << "this instruction set has no such products";
  }
  const Kernel kernel{.gamma = GetParam().gamma};
  const auto rows = encode_rows(data.view(), all, kernel,
                                {.centre = true, .integers = true, .partners = 10'000}, pool);
  EXPECT_EQ(rows.encoding()->layout, expected);
}

TEST_P(Encodings, Float32SumsStayWithinTheirBound) {
  std::mt19937 random(5);
  std::normal_distribution<double> normal;
  for (const double factor : {1e-3, 1.0, 30.0}) {
    const Kernel kernel{.gamma = factor * GetParam().gamma};
    const auto gram = make_gram(data.view(), all, kernel, {}, pool);
    const bool is_wide_text = GetParam().columns > 500;
    if (gram->is_quantised()) continue;  // These have their own tests.
    if (!gram->has_bounded_sums()) {
      EXPECT_TRUE(is_wide_text || GetParam().layout == Layout::shorts ||
                  GetParam().layout == Layout::differences);
      continue;
    }
    // Terms of one sign and size let the roundings add up, and others span many magnitudes.
    for (const double spread : {0.0, 1.0, 30.0}) {
      Terms terms;
      for (const Index i : all)
        terms.add(i, (spread > 0 && i % 2 == 1 ? -0.1 : 0.1) * std::exp(spread * normal(random)));
      std::vector<double> exact(all.size());
      gram->add_sums(Pass::reconstruction, terms, all, exact, pool);
      const BoundedSums sums = gram->bounded_sums(terms, all, pool);
      for (const Index t : all) {
        ASSERT_LE(std::abs(sums.values[t] - exact[t]), sums.errors[t]);
        ASSERT_LT(sums.errors[t], 0.005 * std::sqrt(300 * sum_of_squares(terms.coefficients)));
      }
    }
  }
}

TEST_P(Encodings, RowsReadInPlaceGiveTheSameSums) {
  const SparseMatrix sparse = data.sparse();
  const Kernel kernel{.gamma = GetParam().gamma};
  const ComputedGram stored(
      RowSource(encode_rows(sparse.view(), all, kernel, {.centre = true}, pool)), pool);
  const ComputedGram in_place(RowSource(stored.rows().encoding(), data.view(), all), pool);
  Terms terms;
  for (Index i = 0; i < 100; ++i) terms.add(3 * i, std::sin(i));
  for (const Pass pass : {Pass::float32, Pass::reconstruction}) {
    std::vector<double> expected(all.size());
    std::vector<double> sums(all.size());
    stored.add_sums(pass, terms, all, expected, pool);
    in_place.add_sums(pass, terms, all, sums, pool);
    EXPECT_EQ(sums, expected);
  }
}

TEST_P(Encodings, TilesAndSumsMatchTheDefinition) {
  for (const KernelType type : {KernelType::rbf, KernelType::poly, KernelType::linear,
                                KernelType::tanimoto, KernelType::laplacian}) {
    const Kernel kernel{.type = type, .gamma = GetParam().gamma, .coef0 = 1};
    const auto gram = make_gram(data.view(), all, kernel, {}, pool);
    check_tile<double>(*gram, data, kernel, pool, 1e-13);

    Terms terms;
    for (Index i = 0; i < 100; ++i) terms.add(3 * i, std::sin(i));
    std::vector<double> sums(7);
    gram->add_sums(Pass::reconstruction, terms, std::span(all).first(7), sums, pool);
    for (Index t = 0; t < sums.size(); ++t) {
      double expected = 0;
      double scale = 0;
      for (std::size_t i = 0; i < terms.rows.size(); ++i) {
        expected +=
            terms.coefficients[i] * plain_kernel(kernel, data.row(t), data.row(terms.rows[i]));
        scale += gram->magnitude(t) * gram->magnitude(terms.rows[i]);
      }
      EXPECT_NEAR(sums[t], expected, 1e-13 * scale);
    }
    if (gram->has_float32() && GetParam().layout != Layout::differences) {
      check_tile<float>(*gram, data, kernel, pool,
                        gram->is_quantised() ? 4 * kQuantisedEpsilon : 1e-5);
    }
  }
}

TEST_P(Encodings, AReconstructionBySymmetryMatchesThePlainSums) {
  Shape shape = GetParam();
  if (shape.layout == Layout::dense) shape.columns = std::min<std::size_t>(shape.columns, 70);
  const Table many = draw(shape, 1900);
  const std::vector<Index> rows = all_indices(many.size());
  const auto gram = make_gram(many.view(), rows, {.gamma = GetParam().gamma}, {}, pool);
  Terms terms;
  for (Index i = 0; i < 1700; ++i) terms.add(7 * i % 1600, std::sin(i));  // Some rows come twice.
  std::vector<double> plain(rows.size(), 1.0);
  std::vector<double> reconstructed = plain;
  gram->add_sums(Pass::float64, terms, rows, plain, pool);
  gram->add_sums(Pass::reconstruction, terms, rows, reconstructed, pool);
  EXPECT_TRUE(near(reconstructed, plain, 1e-12));
}

TEST_P(Encodings, PredictionsMatchTheDefinitionAloneAndInABatch) {
  Table queries = data;
  queries.values.resize(5 * data.columns);
  queries.values.back() += 0.123;  // Off any grid, and in a column that may be unused.
  std::fill_n(queries.values.begin(), data.columns, 0.0);
  for (const KernelType type : {KernelType::rbf, KernelType::tanimoto, KernelType::laplacian}) {
    const Model model =
        train(data.dataset(), {.kernel = {.type = type, .gamma = GetParam().gamma}});
    const std::vector<double> batch = model.decision_values(queries.view());
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const auto alone = model.decision_values(MatrixView::dense(queries.row(i), 1, data.columns));
      for (std::size_t m = 0; m < 3; ++m) {
        EXPECT_NEAR(alone[m], plain_value(model, m, data, queries.row(i)), 1e-11);
        EXPECT_NEAR(alone[m], batch[3 * i + m], 1e-12);
      }
    }
  }
}

TEST(Encoding, KeepsTheDigitsOfSmallValuesAmongHugeOnes) {
  Table data = clouds(90, 1, 2, 1);
  std::fill(data.values.begin() + 30, data.values.end(), 1e15);
  for (std::size_t i = 30; i < 90; ++i) data.values[i] += static_cast<double>(i);
  for (const KernelType type : {KernelType::rbf, KernelType::laplacian}) {
    const Model model = train(data.dataset(), {.kernel = {.type = type, .gamma = 1}});
    EXPECT_NEAR(model.decision_values(data.view())[3], plain_value(model, 0, data, data.row(3)),
                1e-12);
  }
}

TEST_P(Encodings, AnyContainerGivesTheSameBytes) {
  const SparseMatrix csr = data.sparse();
  // 64-bit indices, in reverse order within each row.
  std::vector<std::int64_t> indices(csr.indices.begin(), csr.indices.end());
  std::vector<double> values = csr.values;
  for (std::size_t i = 0; i < csr.rows(); ++i) {
    std::reverse(indices.begin() + csr.offsets[i], indices.begin() + csr.offsets[i + 1]);
    std::reverse(values.begin() + csr.offsets[i], values.begin() + csr.offsets[i + 1]);
  }
  const std::string expected = train(data.dataset()).to_bytes();
  EXPECT_TRUE(train({csr.view(), data.labels}).to_bytes() == expected);
  const MatrixView unsorted = MatrixView::csr(values, indices, csr.offsets, csr.columns);
  EXPECT_TRUE(train({unsorted, data.labels}).to_bytes() == expected);
}

TEST(Kernels, ARowThatTheSampleMissesStillDecidesTheEncoding) {
  Table data = draw(kShapes[4], 1000);
  data.values[998 * data.columns] = 0.0123;
  const Model model = train(data.dataset());
  EXPECT_NEAR(model.decision_values(data.view())[std::size_t{3} * 998],
              plain_value(model, 0, data, data.row(998)), 1e-11);
  EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
}

TEST(Kernels, AHugeColumnIndexCostsNothing) {
  const SparseMatrix rows{.values = {1, 2},
                          .indices = {0, 2'000'000'000},
                          .offsets = {0, 1, 2},
                          .columns = 2'000'000'001};
  const std::vector<double> labels{-1, 1};
  for (const SvmOptions& options : {SvmOptions{.kernel = {.gamma = 1}}, linear()}) {
    EXPECT_EQ(train({rows.view(), labels}, options).predict(rows.view()), labels);
  }
  EXPECT_TRUE(near(train({rows.view(), labels}, linear()).w().values, {-0.4, 0.8}, 1e-12));
}

}  // namespace
}  // namespace karush::test
