#include "support.h"

namespace karush::test {
namespace {

using Point = std::span<const double>;

TEST(Minimize, ReachesThePublishedOptimumOfHockAndSchittkowskis71) {
  const auto values = [](Point x) {
    return Values{.f = x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2],
                  .g = {25 - x[0] * x[1] * x[2] * x[3]},
                  .h = {x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + x[3] * x[3] - 40}};
  };
  const Minimum minimum =
      minimize({.values = values, .lb = Row(4, 1), .ub = Row(4, 5)}, Row{1, 5, 5, 1});
  EXPECT_EQ(minimum.report.certificate.status, Status::optimal);
  EXPECT_NEAR(minimum.report.certificate.primal_objective, 17.0140173, 1e-6);
}

TEST(Minimize, LeavesAKuhnTuckerPointThatIsNoMinimum) {
  const auto values = [](Point x) { return Values{.f = -x[0] * x[1], .g = {x[0] + x[1] - 10}}; };
  const Minimum minimum = minimize({.values = values, .lb = {0, 0}}, Row{0, 0});
  EXPECT_EQ(minimum.report.certificate.status, Status::optimal);
  EXPECT_TRUE(near(minimum.x, {5, 5}, 1e-5));
}

TEST(Minimize, FollowsAValleyThatTheGradientHides) {
  const auto values = [](Point x) {
    const auto error = [&](double t, double y) { return std::pow(x[0] * (1e8 + t) + x[1] - y, 2); };
    return Values{.f = error(0, 0) + error(1, 2) + error(2, 1)};
  };
  EXPECT_NEAR(minimize({.values = values}, Row{0, 0}).report.certificate.primal_objective, 1.5,
              1e-5);
}

TEST(Minimize, SaysSoWhenNoPointIsFeasible) {
  const auto values = [](Point x) { return Values{.f = x[0], .g = {x[0] * x[0] + 1}}; };
  EXPECT_EQ(minimize({.values = values}, Row{3}).report.certificate.status, Status::not_optimal);
}

TEST(CheckKkt, FindsTheMultipliers) {
  const KktReport report = check_kkt({.g = {0, -3}, .h = {0}},
                                     {.f = {1, 1, 6}, .g = {-2, -2, 0, 0, 1, 0}, .h = {0, 0, 1}});
  EXPECT_EQ(report.certificate.status, Status::optimal);
  EXPECT_TRUE(near(report.multipliers.alpha, {0.5, 0}, 1e-12));
  EXPECT_TRUE(near(report.multipliers.beta, {-6}, 1e-12));
}

}  // namespace
}  // namespace karush::test
