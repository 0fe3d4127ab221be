#include "solvers/linear/dual_ascent.h"

#include <algorithm>

namespace karush {
namespace {

/// A larger coupling shortens the steps, and with a smaller one the bias lags.
double bias_coupling(const LinearProblem& problem) {
  if (!problem.has_bias) return 0;
  std::vector<double> norms(problem.size());
  std::ranges::transform(problem.rows, norms.begin(),
                         [&](Index row) { return problem.data.squared_norm(row); });
  return 0.03 * median(std::move(norms));
}

std::vector<CoordinateDescent::Coordinate> dual_coordinates(const LinearProblem& problem,
                                                            std::span<const double> beta) {
  std::vector<CoordinateDescent::Coordinate> coordinates(problem.size());
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const double lower = problem.costs[i] * problem.lowest_pull(i);
    const double upper = problem.costs[i] * problem.highest_pull(i);
    coordinates[i] = {.row = problem.rows[i],
                      .z = std::clamp(beta[i], lower, upper),
                      .target = problem.targets[i],
                      .lower = lower,
                      .upper = upper,
                      .softness = problem.squared ? 0.5 / problem.costs[i] : 0};
  }
  return coordinates;
}

}  // namespace

int DualAscent::passes_for(const LinearProblem& problem) {
  const auto rows = static_cast<double>(problem.data.matrix().rows());
  const auto columns = static_cast<double>(problem.columns());
  const double entries = problem.data.row_entries();
  // Many rows to a column overlap more, and make Newton's systems cheap beside a pass. A squared
  // loss then needs only a few of those.
  const int if_tall = problem.squared ? 0 : 100;
  if (columns >= 1000 && 10 * entries < columns) return rows > 4 * columns ? if_tall : 300;
  // On dense rows the passes needed grow with cost · ‖x‖², and a Newton step's time with the width.
  // A squared loss leaves few multipliers on a bound, and needs few Newton steps.
  const double reach = problem.reach();
  return entries >= 100 && !problem.squared && reach >= 10 && reach <= 20 * rows ? 40 : 0;
}

DualAscent::DualAscent(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool)
    : problem_(problem),
      coupling_(bias_coupling(problem)),
      descent_(problem.data, dual_coordinates(problem, start.beta), problem.epsilon, coupling_,
               pool) {
  descent_.bias = start.bias;
  for (const auto& coordinate : descent_.coordinates) {
    problem.data.add_row(coordinate.row, coordinate.z, descent_.v.data());
    sum_ += coordinate.z;
  }
}

double DualAscent::advance(double aim) {
  /// All rows become active again when the gap has fallen to this share of their last one.
  constexpr double kReduction = 0.02;
  /// Near the end, the few active rows are solved well beyond the aim. That is cheap, and likely to
  /// pass the certificate, which looks at all the rows in any case.
  constexpr double kPolish = 0.015;
  const double largest_loss = problem_.largest_counted_loss();
  for (std::size_t visits = 0; visits < problem_.size();) {
    const bool whole = descent_.all_active();
    const double bias_before = descent_.bias;
    double losses = 0;
    double gap = 0;
    visits += descent_.sweep([&](Index i, double error) {
      const double cost = problem_.costs[i];
      const double beta = descent_.coordinates[i].z;
      const double loss = problem_.loss(i, error);
      losses += cost * std::min(loss, largest_loss);
      gap += cost * (loss + problem_.conjugate(beta / cost)) - beta * error;
    });
    if (coupling_ > 0) {
      sum_ += (descent_.bias - bias_before) / coupling_;
      descent_.bias += coupling_ * sum_;
      gap += std::abs(sum_);
    }
    if (whole) {
      objective_ = descent_.v.squaredNorm() / 2 + losses;
      gap_ = gap;
    }
    const bool nearly = gap_ <= 30 * aim * objective_;
    if (gap > (nearly ? kPolish * aim * objective_ : kReduction * gap_)) continue;
    descent_.activate_all();
    if (nearly) return gap / objective_;
  }
  return std::max(gap_ / objective_, 2 * aim);
}

LinearPoint DualAscent::point() const {
  LinearPoint point{.w = descent_.v, .bias = descent_.bias, .beta = {}};
  for (const auto& coordinate : descent_.coordinates) point.beta.push_back(coordinate.z);
  return point;
}

}  // namespace karush
