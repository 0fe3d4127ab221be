// The device's kernel values, sums and steps, each judged alone by the kernel's definition.

#include "../cpp/support.h"
#include "backends/cuda/cuda.h"
#include "base/buffer.h"
#include "solvers/decomposition/dual_state.h"

namespace karush::test {
namespace {

class DeviceGram : public ::testing::Test {
 protected:
  void make(Table rows, const Kernel& kernel) {
    data_ = std::move(rows);
    kernel_ = kernel;
    all_ = all_indices(data_.size());
    gram_ = cuda::make_gram(data_.view(), all_, kernel, {}, pool_);
    ASSERT_TRUE(gram_->has_float32());
  }

  [[nodiscard]] double plain(Index i, Index j) const {
    return plain_kernel(kernel_, data_.row(i), data_.row(j));
  }

  /// Errors are measured against the rows' magnitudes, as the solver measures them.
  template <class Real>
  void expect_tile(std::span<const Index> rows, double tolerance) {
    const std::size_t width = round_up(rows.size(), simd::kPanelWidth<Real>);
    Buffer<Real> tile(rows.size() * width, std::numeric_limits<Real>::quiet_NaN());
    gram_->fill(rows, simd::Block<Real>{tile.data(), rows.size(), width, width}, pool_);
    EXPECT_TRUE(std::ranges::all_of(tile, [](Real value) { return std::isfinite(value); }));
    double worst = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < rows.size(); ++j) {
        const double error = std::abs(tile[i * width + j] - plain(rows[i], rows[j]));
        worst = std::max(worst, error / gram_->magnitude(rows[i]) / gram_->magnitude(rows[j]));
      }
    }
    EXPECT_LT(worst, tolerance);
  }

  void expect_sums(Pass pass, double size, double tolerance) {
    Terms terms;
    for (const Index row : all_) terms.add(row, size * std::sin(row));
    std::vector<double> sums(all_.size());
    gram_->add_sums(pass, terms, all_, sums, pool_);
    for (Index t = 0; t < all_.size(); t += 37) {
      double expected = 0;
      double scale = 0;
      for (const Index row : all_) {
        expected += terms.coefficients[row] * plain(row, t);
        scale += std::abs(terms.coefficients[row]) * gram_->magnitude(row) * gram_->magnitude(t);
      }
      EXPECT_NEAR(sums[t], expected, tolerance * scale);
    }
  }

  void expect_plain_values() {
    const std::vector<Index> some{299, 3, 3, 150, 0, 77, 298};
    expect_tile<double>(some, 1e-13);
    expect_tile<float>(some, 2e-5);
    expect_sums(Pass::reconstruction, 1, 1e-14);
    for (const double size : {1e-60, 1.0, 1e60}) expect_sums(Pass::float32, size, 1e-6);
  }

  const Control control_{.device = Device::cuda};
  ThreadPool pool_{control_};
  Table data_;
  Kernel kernel_;
  std::vector<Index> all_;
  std::unique_ptr<Gram> gram_;
};

TEST_F(DeviceGram, HasEachKernelsValuesAtAnyWidth) {
  for (const std::size_t columns : {1, 17, 130}) {
    for (const KernelType type :
         {KernelType::rbf, KernelType::linear, KernelType::poly, KernelType::sigmoid,
          KernelType::tanimoto, KernelType::laplacian}) {
      SCOPED_TRACE(std::string(to_string(type)) + " " + std::to_string(columns));
      make(clouds(300, columns, 2, 1), {.type = type, .gamma = 0.2 / columns, .coef0 = 0.5});
      expect_plain_values();
    }
  }
}

TEST_F(DeviceGram, AddsUpTheSlicesOfVeryWideRows) {
  Table data = clouds(300, 2100, 2, 2);
  make(data, {.gamma = 1e-4});
  expect_plain_values();
  // Here the products would cancel, and differences are taken.
  for (std::size_t i = 0; i < data.size(); i += 3) data.values[i * data.columns + 2090] += 1e6;
  make(data, {.gamma = 1e-4});
  expect_plain_values();
}

// A 16-bit float holds neither 1e-5 nor 1e5 to any precision.
TEST_F(DeviceGram, KeepsFloat32sPrecisionInAnyUnits) {
  for (const double unit : {1e-5, 1e5}) {
    Table data = clouds(300, 8, 2, 3);
    for (std::size_t k = 0; k < data.values.size(); ++k) {
      data.values[k] *= k / data.columns % 2 == 0 ? unit : unit / 1000;
    }
    make(data, {.type = KernelType::linear});
    expect_plain_values();
  }
}

TEST_F(DeviceGram, AddsRareColumnsToCommonOnes) {
  for (const KernelType type : {KernelType::rbf, KernelType::tanimoto, KernelType::laplacian}) {
    Table data = wide_and_sparse(300, 4);
    make(data, {.type = type, .gamma = 0.5});
    expect_plain_values();
    for (std::size_t i = 0; i < data.size(); i += 9)
      data.values[i * data.columns + 7] = std::sin(i);
    make(data, {.type = type, .gamma = 0.5});
    expect_plain_values();
  }
}

TEST_F(DeviceGram, StepsUntilEachGroupMeetsTheGoal) {
  make(clouds(700, 5, 2, 5, 2), {.gamma = 0.2});
  for (const std::size_t groups : {1, 2}) {
    WorkingSet set{.gram = gram_.get(), .variables = {}, .beta = {}, .residuals = {}};
    for (const Index row : all_) {
      const double y = 2 * data_.labels[row] - 1;
      set.variables.push_back({.row = row,
                               .group = static_cast<std::uint8_t>(row / 2 % groups),
                               .target = y,
                               .lower = std::min(y, 0.0),
                               .upper = std::max(y, 0.0)});
      set.beta.push_back(0);
      set.residuals.push_back(y);
    }
    WorkingSet stopped = set;
    EXPECT_EQ(gram_->take_steps(stopped, groups, 0.01, 1), 1);
    EXPECT_EQ(std::ranges::count(stopped.beta, 0.0), 698);

    EXPECT_LT(gram_->take_steps(set, groups, 0.01, 20'000), 20'000);
    PerGroup sums{};
    PerGroup highest{-kInfinity, -kInfinity};
    PerGroup lowest{kInfinity, kInfinity};
    for (const Index i : all_) {
      const Variable& v = set.variables[i];
      double output = 0;
      for (const Index j : all_) output += set.beta[j] == 0 ? 0 : set.beta[j] * plain(i, j);
      const double residual = v.residual(output);
      ASSERT_TRUE(v.lower <= set.beta[i] && set.beta[i] <= v.upper);
      if (set.beta[i] < v.upper) highest[v.group] = std::max(highest[v.group], residual);
      if (set.beta[i] > v.lower) lowest[v.group] = std::min(lowest[v.group], residual);
      sums[v.group] += set.beta[i];
    }
    for (std::size_t g = 0; g < groups; ++g) {
      EXPECT_NEAR(sums[g], 0, 1e-12);
      EXPECT_LT(highest[g] - lowest[g], 0.0101);
    }
  }
}

}  // namespace
}  // namespace karush::test
