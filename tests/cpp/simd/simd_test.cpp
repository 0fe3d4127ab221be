// Every instruction set that this processor runs, against plain loops.

#include <cstring>
#include <limits>

#include "base/buffer.h"
#include "simd/dispatch.h"
#include "support.h"

namespace karush::test {
namespace {

template <class Real>
class Simd : public ::testing::Test {
 protected:
  static constexpr std::size_t kWidth = simd::kPanelWidth<Real>;
  static constexpr std::size_t kRows = 9;
  static constexpr std::size_t kDepth = 7;
  static constexpr double kEpsilon = std::numeric_limits<Real>::epsilon();

  Buffer<Real> uniform(std::size_t count, double low, double high) {
    Buffer<Real> values(count);
    std::uniform_real_distribution<double> distribution(low, high);
    for (Real& value : values) value = static_cast<Real>(distribution(random_));
    return values;
  }

  /// Words made of small 16-bit integers of either sign.
  Buffer<Real> words(std::size_t count) {
    std::vector<std::int16_t> integers(count * sizeof(Real) / 2);
    for (std::int16_t& integer : integers)
      integer = static_cast<std::int16_t>(random_() % 801 - 400);
    Buffer<Real> values(count);
    std::memcpy(values.data(), integers.data(), count * sizeof(Real));
    return values;
  }

  static simd::Block<Real> block(Buffer<Real>& values) {
    return {values.data(), values.size() / kWidth, kWidth, kWidth};
  }

  /// Checks `member` on the given rows and panel against the sum of `term` over the features.
  template <class Term>
  void check_products(typename simd::Routines<Real>::Products simd::Routines<Real>::* member,
                      const Buffer<Real>& x, const Buffer<Real>& panel, double tolerance,
                      Term term) {
    const std::array<std::uint32_t, kDepth> slots{0, 1, 2, 3, 4, 5, 6};
    std::vector<simd::Entries<Real>> rows(kRows);
    for (std::size_t r = 0; r < kRows; ++r) rows[r] = {&x[r * kDepth], slots.data(), kDepth};
    for (const simd::InstructionSet* set : simd::supported_sets()) {
      const auto routine = simd::routines<Real>(*set).*member;
      if (routine == nullptr) continue;
      Buffer<Real> out(kRows * kWidth);
      routine(rows.data(), panel.data(), block(out));
      for (std::size_t i = 0; i < out.size(); ++i) {
        double expected = 0;
        for (std::size_t k = 0; k < kDepth; ++k) {
          expected += term(x[i / kWidth * kDepth + k], panel[k * kWidth + i % kWidth]);
        }
        ASSERT_NEAR(out[i], expected, tolerance) << set->name;
      }
    }
  }

  /// Checks a function of each value to a relative error of so many ε.
  template <class Apply, class Plain>
  void check_function(const Buffer<Real>& inputs, double epsilons, Apply apply, Plain plain) {
    for (const simd::InstructionSet* set : simd::supported_sets()) {
      Buffer<Real> values = inputs;
      apply(simd::routines<Real>(*set), block(values));
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double expected = plain(inputs[i]);
        ASSERT_NEAR(values[i], expected, epsilons * kEpsilon * std::abs(expected)) << set->name;
      }
    }
  }

 private:
  std::mt19937 random_{1};
};

using Reals = ::testing::Types<float, double>;
TYPED_TEST_SUITE(Simd, Reals);

TYPED_TEST(Simd, RealProducts) {
  using Routines = simd::Routines<TypeParam>;
  const auto x = this->uniform(this->kRows * this->kDepth, -1, 1);
  const auto panel = this->uniform(this->kDepth * this->kWidth, -1, 1);
  const double tolerance = 32 * this->kEpsilon;
  this->check_products(&Routines::dense_products, x, panel, tolerance, std::multiplies<double>{});
  this->check_products(&Routines::sparse_products, x, panel, tolerance, std::multiplies<double>{});
  this->check_products(&Routines::dense_distances, x, panel, tolerance,
                       [](double a, double b) { return -(a - b) * (a - b) / 2; });
}

TYPED_TEST(Simd, IntegerProductsAreExact) {
  using Routines = simd::Routines<TypeParam>;
  using Shorts = std::array<std::int16_t, sizeof(TypeParam) / 2>;
  const auto x = this->words(this->kRows * this->kDepth);
  const auto panel = this->words(this->kDepth * this->kWidth);
  this->check_products(&Routines::short_products, x, panel, 0, [](TypeParam a, TypeParam b) {
    const auto left = std::bit_cast<Shorts>(a);
    return std::inner_product(left.begin(), left.end(), std::bit_cast<Shorts>(b).begin(), 0);
  });
}

TYPED_TEST(Simd, FlagProductsCountPastAByte) {
  constexpr std::size_t kLanes = simd::kMaxLanes<TypeParam>;
  constexpr std::uint32_t kFeatures = 600;
  // The panel's row r has every (r + 1)-th feature.
  Buffer<TypeParam> panel(kFeatures * kLanes, 0);
  std::vector<std::uint32_t> slots;
  for (std::uint32_t k = 0; k < kFeatures; ++k) {
    slots.push_back(k);
    for (std::size_t r = 0; r < this->kWidth; ++r) {
      auto* word = reinterpret_cast<unsigned char*>(&panel[k * kLanes + r % kLanes]);
      word[r / kLanes * simd::kFlagBits<TypeParam> / 8] = (k + 1) % (r + 1) == 0;
    }
  }
  for (const simd::InstructionSet* set : simd::supported_sets()) {
    for (const std::size_t size : {0, 1, 7, 255, 256, 600}) {
      const simd::Entries<TypeParam> row{.values = nullptr, .slots = slots.data(), .size = size};
      Buffer<TypeParam> out(this->kWidth, -1);
      simd::routines<TypeParam>(*set).flag_products(&row, panel.data(), this->block(out));
      for (std::size_t r = 0; r < out.size(); ++r) ASSERT_EQ(out[r], size / (r + 1)) << set->name;
    }
  }
}

TYPED_TEST(Simd, KernelFunctions) {
  const Buffer<TypeParam> zeros(std::max<std::size_t>(this->kWidth, 40), 0);
  this->check_function(
      this->uniform(40 * this->kWidth, -60, 0), 4,
      [&](auto& routines, auto block) {
        routines.apply_kernel(block, {KernelType::rbf, -0.5, 0, 0}, zeros.data(), zeros.data());
      },
      [](double v) { return std::exp2(v); });
  this->check_function(
      this->uniform(this->kWidth, 0, 2), 16,
      [](auto& routines, auto block) {
        routines.apply_kernel(block, {KernelType::poly, 2, 1, 5}, nullptr, nullptr);
      },
      [](double v) { return std::pow(2 * v + 1, 5); });
  for (const double range : {1e-9, 1.0, 50.0}) {
    this->check_function(
        this->uniform(8 * this->kWidth, -range, range), 16,
        [](auto& routines, auto block) {
          routines.apply_kernel(block, {KernelType::sigmoid, 1, 0, 0}, nullptr, nullptr);
        },
        [](double v) { return std::tanh(v); });
  }
}

TYPED_TEST(Simd, AnExponentAboveZeroGivesNoValueAboveOne) {
  const Buffer<TypeParam> zeros(this->kWidth, 0);
  const auto exponents = this->uniform(this->kRows * this->kWidth, 0, 1);
  for (const simd::InstructionSet* set : simd::supported_sets()) {
    Buffer<TypeParam> values = exponents;
    simd::routines<TypeParam>(*set).apply_kernel(this->block(values), {KernelType::rbf, -0.5, 0, 0},
                                                 zeros.data(), zeros.data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_LE(values[i], 1) << set->name;
      ASSERT_GE(values[i], std::exp2(-exponents[i]) * (1 - 4 * this->kEpsilon)) << set->name;
    }
  }
}

TYPED_TEST(Simd, Accumulate) {
  constexpr std::size_t kLanes = simd::kMaxLanes<TypeParam>;
  auto values = this->uniform(this->kRows * this->kWidth, -1, 1);
  const auto weights = this->uniform(this->kWidth, -1, 1);
  for (const simd::InstructionSet* set : simd::supported_sets()) {
    Buffer<TypeParam> sums(this->kRows * kLanes, 0);
    simd::routines<TypeParam>(*set).accumulate(this->block(values), weights.data(), sums.data());
    for (std::size_t r = 0; r < this->kRows; ++r) {
      EXPECT_NEAR(
          std::accumulate(&sums[r * kLanes], &sums[r * kLanes] + kLanes, 0.0),
          std::inner_product(weights.begin(), weights.end(), &values[r * this->kWidth], 0.0),
          64 * this->kEpsilon);
    }
  }
}

TYPED_TEST(Simd, AddRows) {
  auto values = this->uniform(this->kRows * this->kWidth, -1, 1);
  const auto weights = this->uniform(this->kRows, -1, 1);
  for (const simd::InstructionSet* set : simd::supported_sets()) {
    Buffer<TypeParam> sums(this->kWidth, 1);
    simd::routines<TypeParam>(*set).add_rows(this->block(values), weights.data(), sums.data());
    for (std::size_t c = 0; c < this->kWidth; ++c) {
      double sum = 1;
      for (std::size_t r = 0; r < this->kRows; ++r)
        sum += weights[r] * values[r * this->kWidth + c];
      EXPECT_NEAR(sums[c], sum, 16 * this->kEpsilon);
    }
  }
}

TYPED_TEST(Simd, StepScans) {
  const std::size_t size = 3 * this->kWidth;
  const auto start = this->uniform(size, -1, 1);
  const auto rising = this->uniform(size, 0, 0.9);
  const auto falling = this->uniform(size, 0, 0.9);
  const Buffer<TypeParam> half_diagonal(size, 0.5);
  Buffer<TypeParam> barriers(size, 0);
  for (std::size_t i = 0; i < size; i += 3)
    barriers[i] = std::numeric_limits<TypeParam>::infinity();

  for (const simd::InstructionSet* set : simd::supported_sets()) {
    Buffer<TypeParam> r = start;
    const simd::SmoArrays<TypeParam> arrays{r.data(), barriers.data(), barriers.data(),
                                            half_diagonal.data(), size};
    const auto& routines = simd::routines<TypeParam>(*set);
    const auto up = routines.step_and_select_up(arrays, 0.5, rising.data(), falling.data());
    const auto partner = routines.select_low(arrays, up, rising.data());
    const auto gain = [&](std::size_t i) { return (up.score - r[i]) / std::sqrt(1 - rising[i]); };
    EXPECT_EQ(r[up.index], up.score);
    EXPECT_EQ(barriers[up.index] + barriers[partner.index], 0);
    for (std::size_t i = 0; i < size; ++i) {
      ASSERT_NEAR(r[i], start[i] - 0.5 * (rising[i] - falling[i]), 4 * this->kEpsilon);
      if (barriers[i] != 0) continue;
      ASSERT_LE(r[i], up.score) << set->name;
      ASSERT_LE(up.score - r[i], partner.score) << set->name;
      ASSERT_LE(gain(i), 1.09 * gain(partner.index)) << set->name;
    }
  }
}

// The solver reads the chosen variables' lines, and the padding has none.
TYPED_TEST(Simd, StepScansChooseTheFirstVariableIfNoneMayMove) {
  constexpr TypeParam kBlocked = std::numeric_limits<TypeParam>::infinity();
  const std::size_t size = 2 * this->kWidth;
  Buffer<TypeParam> values(size, 0.5);
  const Buffer<TypeParam> barriers(size, kBlocked);
  const simd::SmoArrays<TypeParam> arrays{values.data(), barriers.data(), barriers.data(),
                                          values.data(), size};
  for (const simd::InstructionSet* set : simd::supported_sets()) {
    const auto& routines = simd::routines<TypeParam>(*set);
    const auto up = routines.step_and_select_up(arrays, 0, values.data(), values.data());
    for (const auto choice : {up, routines.select_low(arrays, up, values.data())}) {
      EXPECT_EQ(choice.index, 0U) << set->name;
      EXPECT_EQ(choice.score, -kBlocked) << set->name;
    }
  }
}

}  // namespace
}  // namespace karush::test
