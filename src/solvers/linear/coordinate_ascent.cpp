#include "solvers/linear/coordinate_ascent.h"

#include <algorithm>
#include <utility>

namespace karush {
namespace {

/// In units of a usual row's ‖x‖². A stiffer bias shortens the steps, and a softer one lags.
constexpr double kStiffness = 0.03;
/// All rows come back into play when the gap has fallen to this share of what they last showed.
constexpr double kReduction = 0.01;

/// The β that maximises the dual, given its slope `error` and its curvature at `beta`.
double best_beta(const LinearProblem& problem, std::size_t i, double beta, double error,
                 double curvature) {
  const double cost = problem.costs[i];
  const double wish = error + curvature * beta;
  const double excess = wish - std::clamp(wish, -problem.epsilon, problem.epsilon);
  const double softness = problem.squared ? 0.5 / cost : std::numeric_limits<double>::min();
  return problem.within_bounds(i, excess / (curvature + softness));
}

}  // namespace

int CoordinateAscent::passes_for(const LinearProblem& problem) {
  const std::size_t rows = problem.data.matrix().rows();
  const std::size_t columns = problem.data.matrix().columns();
  // `RowProducts` holds a matrix this sparse as CSR.
  if (columns < 1000 || 10 * problem.data.non_zeros() >= rows * columns) return 0;
  // Many rows to a column overlap more, and make Newton's systems cheap beside a pass.
  return rows > 4 * columns ? 12 : 100;
}

CoordinateAscent::CoordinateAscent(const LinearProblem& problem, LinearPoint start)
    : problem_(problem), point_(std::move(start)), in_play_(all_indices(problem.size())) {
  point_.w.setZero();
  RowReader reader(problem.data.matrix());
  for (std::size_t i = 0; i < problem.size(); ++i) {
    squared_norms_.push_back(sum_of_squares(reader.read(problem.rows[i]).values));
    double& beta = point_.beta[i];
    beta = problem.within_bounds(i, beta);
    sum_ += beta;
    if (beta != 0) problem.data.add_rows(problem.rows.subspan(i, 1), &beta, point_.w.data());
  }
  if (problem.has_bias) stiffness_ = kStiffness * median(squared_norms_);
}

double CoordinateAscent::advance(double aim) {
  const MatrixView& matrix = problem_.data.matrix();
  for (std::size_t work = 0; work < problem_.size();) {
    work += in_play_.size() + 1;
    const bool whole = in_play_.size() == problem_.size();
    const Sums sums = std::visit([&](auto... arrays) { return sweep(arrays...); }, matrix.values(),
                                 matrix.indices(), matrix.offsets());
    if (whole) {
      objective_ = point_.w.squaredNorm() / 2 + sums.loss;
      gap_ = sums.gap;
      if (gap_ <= aim * objective_) break;
    } else if (in_play_.empty() || sums.gap <= std::max(aim * objective_ / 2, kReduction * gap_)) {
      in_play_ = all_indices(problem_.size());
    }
  }
  return gap_ / objective_;
}

CoordinateAscent::Sums CoordinateAscent::sweep(auto values, auto columns, auto offsets) {
  shuffle_alike(in_play_, random_);
  double* w = point_.w.data();
  Sums sums;
  std::size_t kept = 0;
  for (const Index i : in_play_) {
    const auto begin = offsets[problem_.rows[i]];
    const auto end = offsets[problem_.rows[i] + 1];
    double error = problem_.targets[i] - point_.bias;
    for (auto e = begin; e < end; ++e) error -= values[e] * w[columns[e]];
    const double cost = problem_.costs[i];
    const double beta = point_.beta[i];
    const double loss = problem_.loss(i, error);
    sums.loss += cost * loss;
    sums.gap += cost * (loss + problem_.penalty(beta / cost)) - beta * error;

    point_.beta[i] = best_beta(problem_, i, beta, error, squared_norms_[i] + stiffness_);
    const double change = point_.beta[i] - beta;
    if (change == 0) continue;
    in_play_[kept++] = i;
    sum_ += change;
    point_.bias += stiffness_ * change;
    for (auto e = begin; e < end; ++e) w[columns[e]] += change * values[e];
  }
  in_play_.resize(kept);
  point_.bias += stiffness_ * sum_;
  if (problem_.has_bias) sums.gap += std::abs(sum_);
  return sums;
}

}  // namespace karush
