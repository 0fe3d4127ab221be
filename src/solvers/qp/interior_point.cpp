#include "solvers/qp/interior_point.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/qp/settings.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

double longest_step(const Eigen::Ref<const Vector>& values,
                    const Eigen::Ref<const Vector>& change) {
  return values.size() == 0 ? 1 : 1 / std::max(1.0, -change.cwiseQuotient(values).minCoeff());
}

}  // namespace

InteriorPoint::InteriorPoint(KktSystem& system, ThreadPool& pool)
    : system_(system),
      problem_(system.problem()),
      pool_(pool),
      point_{.x = Vector::Zero(problem_.variables()), .v = Vector::Zero(problem_.rows())},
      regularisation_(kQp.first_regularisation),
      least_regularisation_(kQp.least_regularisation) {
  start();
  update_residuals();
}

/// Treats the inequalities as least-squares terms, and then shifts to the interior as Mehrotra
/// does.
void InteriorPoint::start() {
  const Eigen::Index n = problem_.variables();
  const Eigen::Index m = problem_.inequalities();
  Vector diagonal = Vector::Zero(n + problem_.rows());
  diagonal.segment(n, problem_.equalities).setConstant(1e-4);
  // A far-off bound would drag the point half-way to itself.
  constexpr double kFar = 1e4;
  diagonal.tail(m) = (problem_.d.tail(m) / kFar).cwiseMax(1).cwiseAbs2();
  if (system_.factorise(diagonal, regularisation_, pool_)) {
    const Vector solution =
        system_.solve(negative_residuals(problem_, point_), {.goal = kInfinity});
    if (solution.allFinite()) point_ = {.x = solution.head(n), .v = solution.tail(problem_.rows())};
  }
  auto multipliers = point_.v.tail(m);
  slack_ = -multipliers.cwiseProduct(diagonal.tail(m));
  if (m == 0) return;
  slack_.array() += std::max(-1.5 * slack_.minCoeff(), 1e-4);
  multipliers.array() += std::max(-1.5 * multipliers.minCoeff(), 1e-4);
  const Vector weights = diagonal.tail(m).cwiseSqrt().cwiseInverse();
  multipliers.array() *= weights.array();
  const double product = slack_.dot(multipliers) / 2;
  const double slack_shift = product / multipliers.sum();
  multipliers += weights * (product / slack_.dot(weights));
  slack_.array() += slack_shift;
}

double InteriorPoint::mean_complementarity() const {
  return slack_.size() == 0 ? 0 : slack_.dot(z()) / static_cast<double>(slack_.size());
}

void InteriorPoint::update_residuals() {
  residuals_ = negative_residuals(problem_, point_);
  residuals_.tail(slack_.size()) -= slack_;
}

double InteriorPoint::distance() const {
  const double x = 1 + largest(point_.x);
  const double v = 1 + largest(point_.v);
  const double objective =
      1 + std::abs(problem_.q.dot(point_.x)) + std::abs(problem_.d.dot(point_.v));
  // A far-off row's residual is mostly the rounding of its slack.
  const auto rows = residuals_.tail(problem_.rows()).array() / (x + problem_.d.array().abs());
  return std::max({largest(residuals_.head(problem_.variables())) / v, largest(rows.matrix()),
                   slack_.dot(z()) / objective});
}

double InteriorPoint::absolute_distance() const {
  return std::max(largest(residuals_), slack_.dot(z()));
}

/// A residual adds to the duality gap in proportion to x or v, and a solve may leave a small share
/// of what the gap is now.
Accuracy InteriorPoint::accuracy_needed() const {
  const double x = 1 + largest(point_.x);
  const double v = 1 + largest(point_.v);
  const double gap = x * residuals_.head(problem_.variables()).norm() +
                     v * residuals_.tail(problem_.rows()).norm() + mean_complementarity();
  return {
      .upper_weight = x, .lower_weight = v, .goal = 1e-3 * gap + 0.01 * kEpsilon<double> * x * v};
}

InteriorPoint::Direction InteriorPoint::direction(const Vector& excess) {
  const Eigen::Index m = problem_.inequalities();
  Vector whole = residuals_;
  whole.tail(m) += excess.cwiseQuotient(z());
  const Vector solution = system_.solve(whole, accuracy_);
  Direction d{.x = solution.head(problem_.variables()),
              .v = solution.tail(problem_.rows()),
              .slack = -(excess + slack_.cwiseProduct(solution.tail(m))).cwiseQuotient(z())};
  d.primal_length = longest_step(slack_, d.slack);
  d.dual_length = longest_step(z(), d.v.tail(m));
  return d;
}

/// Each slack·z after steps that are `extra_length` longer than the direction allows.
auto InteriorPoint::products_after(const Direction& d, double extra_length) const {
  return (slack_ + std::min(1.0, d.primal_length + extra_length) * d.slack)
      .cwiseProduct(z() + std::min(1.0, d.dual_length + extra_length) * d.v.tail(slack_.size()));
}

std::optional<InteriorPoint::Direction> InteriorPoint::predict_and_correct() {
  const Eigen::Index m = problem_.inequalities();
  Vector diagonal = Vector::Zero(residuals_.size());
  diagonal.tail(m) = slack_.cwiseQuotient(z());
  if (!system_.factorise(diagonal, regularisation_, pool_)) return {};
  accuracy_ = accuracy_needed();
  Vector excess = slack_.cwiseProduct(z());
  Direction d = direction(excess);
  if (!(system_.error() < kQp.worst_solve_error)) return {};
  if (m == 0) return d;
  // Factors that were accurate for one right-hand side need no check on the others.
  if (system_.was_accurate()) accuracy_.goal = kInfinity;

  const double mu = mean_complementarity();
  double target = mu * std::clamp(std::pow(products_after(d, 0).mean() / mu, 3), 1e-6, 1.0);
  // Reaching the boundary long before the residuals are gone would leave no room to remove them.
  const double lag = std::abs(point_.x.dot(residuals_.head(problem_.variables()))) +
                     std::abs(point_.v.dot(residuals_.tail(problem_.rows())));
  target = std::max(target, std::min(mu / 2, 1e-4 * lag / m));
  excess.array() += d.slack.cwiseProduct(d.v.tail(m)).array() - target;
  d = direction(excess);

  // Each corrector pulls the outlying products of a longer step back towards the target.
  const int correctors = std::clamp(std::ilogb(system_.factorisation_cost()), 1, 4);
  for (int k = 0; k < correctors && std::min(d.primal_length, d.dual_length) < 0.9; ++k) {
    const Vector products = products_after(d, 0.3);
    excess +=
        (products - products.cwiseMax(target / 10).cwiseMin(10 * target)).cwiseMin(10 * target);
    Direction longer = direction(excess);
    const double gain = longer.primal_length + longer.dual_length - d.primal_length - d.dual_length;
    if (gain > 0) d = std::move(longer);
    if (!(gain > 0.05)) break;
  }
  if (!d.x.allFinite() || !d.v.allFinite() || !d.slack.allFinite()) return {};
  return d;
}

bool InteriorPoint::step() {
  std::optional<Direction> d;
  while (!(d = predict_and_correct())) {
    if (regularisation_ > kQp.most_regularisation || pool_.monitor().stopped()) return false;
    regularisation_ *= 30;
    least_regularisation_ = std::min(least_regularisation_ * 10, regularisation_);
  }
  const double before = mean_complementarity();
  const double inside = slack_.size() == 0 ? 1 : kQp.share_of_longest_step;
  const double primal = inside * d->primal_length;
  const double dual = inside * d->dual_length;
  point_.x += primal * d->x;
  slack_ += primal * d->slack;
  point_.v += dual * d->v;
  const double shrink = before > 0 ? std::clamp(mean_complementarity() / before, 0.01, 0.3) : 0.01;
  regularisation_ = std::max(least_regularisation_, regularisation_ * shrink);
  update_residuals();
  return true;
}

QpPoint InteriorPoint::guess_active_set() const {
  QpPoint guess = point_;
  guess.v.tail(slack_.size()) = (z().array() > slack_.array()).select(z(), 0);
  return guess;
}

}  // namespace karush
