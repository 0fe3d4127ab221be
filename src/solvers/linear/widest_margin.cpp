#include "solvers/linear/widest_margin.h"

#include <Eigen/Jacobi>
#include <algorithm>
#include <utility>
#include <vector>

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Pair {
  Eigen::Index positive;
  Eigen::Index negative;
  double multiplier;
};

class ActivePairs {
 public:
  /// A normal counts as a combination of the active ones if less than `dependence` of it is left.
  ActivePairs(const MatrixXd& points, Eigen::Index positives, double dependence)
      : points_(points),
        positives_(positives),
        dependence_(dependence),
        basis_(MatrixXd::Identity(points.rows(), points.rows())),
        triangle_(MatrixXd::Zero(points.rows(), points.rows())),
        w_(VectorXd::Zero(points.rows())) {}

  WidestMargin solve(std::int64_t max_steps, Monitor& monitor) {
    // In exact arithmetic ‖w‖ rises with each pair, so a run of pairs without a rise is rounding.
    constexpr int kPairsToStall = 20;
    double longest = 0;
    for (int idle = 0; idle < kPairsToStall; ++idle, ++steps_) {
      const VectorXd values = points_.transpose() * w_;
      Pair pair{.positive = 0, .negative = 0, .multiplier = 0};
      const double width = values.head(positives_).minCoeff(&pair.positive) -
                           values.tail(values.size() - positives_).maxCoeff(&pair.negative);
      pair.negative += positives_;
      if (width >= 2 - 1e-10) return result(Status::optimal);
      monitor.record(1, 2 - width, 1e-10);
      monitor.poll();
      if (monitor.stopped()) return result(monitor.reason());
      if (steps_ >= max_steps) return result(Status::iteration_limit);
      if (!enforce(pair)) return result(Status::infeasible);
      recompute_solution();
      if (!w_.allFinite()) break;
      if (w_.norm() > std::exchange(longest, std::max(longest, w_.norm()))) idle = 0;
    }
    return result(Status::precision_limit);
  }

 private:
  [[nodiscard]] Eigen::Index count() const { return std::ssize(pairs_); }
  [[nodiscard]] VectorXd normal_of(const Pair& pair) const {
    return points_.col(pair.positive) - points_.col(pair.negative);
  }
  [[nodiscard]] auto triangle() const {
    return triangle_.topLeftCorner(count(), count()).triangularView<Eigen::Upper>();
  }

  /// Raises the pair's multiplier until its constraint holds, dropping the pairs whose multipliers
  /// fall to 0 on the way. If nothing stops it, the multipliers become the witness, and the
  /// answer is false.
  bool enforce(Pair pair) {
    const VectorXd normal = normal_of(pair);
    for (double shortfall = 2 - normal.dot(w_);;) {
      const VectorXd parts = basis_.transpose() * normal;
      const VectorXd rates = triangle().solve(parts.head(count()));
      const double outside = parts.tail(parts.size() - count()).squaredNorm();
      const bool independent = outside > dependence_ * dependence_ * normal.squaredNorm();
      double step = independent ? shortfall / outside : kInfinity;
      Eigen::Index blocker = -1;
      const double least_rate = independent ? 0 : dependence_;
      for (Eigen::Index k = 0; k < count(); ++k) {
        if (rates[k] <= least_rate || pairs_[k].multiplier / rates[k] >= step) continue;
        step = pairs_[k].multiplier / rates[k];
        blocker = k;
      }
      if (step == kInfinity) {
        for (Eigen::Index k = 0; k < count(); ++k) pairs_[k].multiplier = std::max(0.0, -rates[k]);
        pairs_.push_back({.positive = pair.positive, .negative = pair.negative, .multiplier = 1});
        return false;
      }
      for (Eigen::Index k = 0; k < count(); ++k) {
        pairs_[k].multiplier = std::max(0.0, pairs_[k].multiplier - step * rates[k]);
      }
      pair.multiplier += step;
      if (blocker < 0) {
        append(pair, parts);
        return true;
      }
      if (independent) shortfall -= step * outside;
      remove(blocker);
    }
  }

  // The active normals are basis · triangle.

  void append(const Pair& pair, VectorXd parts) {
    for (Eigen::Index j = parts.size() - 1; j > count(); --j) {
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(double{parts[j - 1]}, parts[j], &parts[j - 1]);
      basis_.applyOnTheRight(j - 1, j, rotation);
    }
    triangle_.col(count()).head(count() + 1) = parts.head(count() + 1);
    pairs_.push_back(pair);
  }

  void remove(Eigen::Index k) {
    pairs_.erase(pairs_.begin() + k);
    for (Eigen::Index j = k; j < count(); ++j)
      triangle_.col(j).head(j + 2) = triangle_.col(j + 1).head(j + 2);
    for (Eigen::Index j = k; j < count(); ++j) {
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(triangle_(j, j), triangle_(j + 1, j));
      triangle_.middleCols(j, count() - j).applyOnTheLeft(j, j + 1, rotation.adjoint());
      basis_.applyOnTheRight(j, j + 1, rotation);
    }
  }

  /// Solves for w and the multipliers afresh, with one refinement, so that no rounding builds up.
  void recompute_solution() {
    const auto solve_transposed = [&](const VectorXd& shortfalls) -> VectorXd {
      const auto upper = triangle_.topLeftCorner(count(), count());
      return upper.transpose().triangularView<Eigen::Lower>().solve(shortfalls);
    };
    VectorXd parts = solve_transposed(VectorXd::Constant(count(), 2));
    w_ = basis_.leftCols(count()) * parts;
    VectorXd shortfalls(count());
    for (Eigen::Index k = 0; k < count(); ++k) shortfalls[k] = 2 - normal_of(pairs_[k]).dot(w_);
    const VectorXd correction = solve_transposed(shortfalls);
    w_ += basis_.leftCols(count()) * correction;
    const VectorXd multipliers = triangle().solve(parts + correction);
    for (Eigen::Index k = 0; k < count(); ++k) pairs_[k].multiplier = std::max(0.0, multipliers[k]);
  }

  [[nodiscard]] WidestMargin result(Status status) const {
    VectorXd alpha = VectorXd::Zero(points_.cols());
    for (const Pair& pair : pairs_) {
      alpha[pair.positive] += pair.multiplier;
      alpha[pair.negative] += pair.multiplier;
    }
    if (status == Status::infeasible) alpha /= alpha.sum() / 2;
    if (!w_.allFinite() || !alpha.allFinite()) {
      return {.status = Status::precision_limit,
              .w = VectorXd::Zero(w_.size()),
              .alpha = VectorXd::Zero(alpha.size()),
              .steps = steps_};
    }
    return {.status = status, .w = w_, .alpha = alpha, .steps = steps_};
  }

  const MatrixXd& points_;
  Eigen::Index positives_;
  double dependence_;
  MatrixXd basis_;
  MatrixXd triangle_;
  std::vector<Pair> pairs_;
  VectorXd w_;
  std::int64_t steps_ = 0;
};

/// Whether the weighted means agree in every coordinate, to within rounding.
bool means_coincide(const MatrixXd& points, Eigen::Index positives, VectorXd weights) {
  weights.head(positives) *= -1;
  return (points * weights).lpNorm<Eigen::Infinity>() <= 1e-12;
}

}  // namespace

WidestMargin find_widest_margin(MatrixXd points, Eigen::Index positives, std::int64_t max_steps,
                                Monitor& monitor) {
  // Rotations keep a small coordinate's digits if the large ones come first.
  const VectorXd sizes = points.cwiseAbs().rowwise().maxCoeff();
  std::vector<Index> order = all_indices(sizes.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Index j) { return sizes[j]; });
  VectorXd scales = sizes(order).unaryExpr(
      [](double size) { return std::isnormal(size) ? std::ldexp(1.0, std::ilogb(size)) : 1; });
  for (auto point : points.colwise()) point = point(order).eval().cwiseQuotient(scales);

  // Separability does not depend on the coordinates' scales, so it is decided where they are all
  // alike, and a dependence can be told from rounding.
  WidestMargin result = ActivePairs(points, positives, 1e-13).solve(max_steps, monitor);
  if (result.status == Status::infeasible && means_coincide(points, positives, result.alpha)) {
    return result;
  }
  if (result.status == Status::optimal && scales.minCoeff() == scales.maxCoeff()) {
    result.w /= scales[0];
    result.alpha /= scales[0] * scales[0];
  } else {
    points = scales.asDiagonal() * points;
    const double dependence = std::max(1e-13 * scales.minCoeff() / scales.maxCoeff(), 1e-100);
    result = ActivePairs(points, positives, dependence).solve(max_steps, monitor);
    if (result.status == Status::infeasible) result.status = Status::precision_limit;
  }
  result.w(order) = VectorXd(result.w);
  return result;
}

}  // namespace karush
