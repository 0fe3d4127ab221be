#include "solvers/qp/interior_point.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace karush {
namespace {

constexpr double kShareOfLongestStep = 0.995;
/// Factors that are further than this from their matrix need more regularisation.
constexpr double kWorstSolveError = 1e-3;

double longest_step(const Eigen::Ref<const Vector>& values,
                    const Eigen::Ref<const Vector>& change) {
  return values.size() == 0 ? 1 : 1 / std::max(1.0, -change.cwiseQuotient(values).minCoeff());
}

}  // namespace

InteriorPoint::InteriorPoint(const QpProblem& problem, ThreadPool& pool)
    : problem_(problem),
      system_(problem, pool),
      point_{.x = Vector::Zero(problem.variables()), .v = Vector::Zero(problem.rows())},
      regularisation_(1e-6),
      least_regularisation_(1e-11) {
  start();
}

/// Treats the inequalities as least-squares terms, and then shifts to the interior as Mehrotra
/// does.
void InteriorPoint::start() {
  const Eigen::Index n = problem_.variables();
  const Eigen::Index m = problem_.inequalities();
  Vector diagonal = Vector::Ones(problem_.rows());
  diagonal.head(problem_.equalities).setConstant(1e-4);
  // A far-off bound would drag the point half-way to itself.
  constexpr double kFar = 1e4;
  diagonal.tail(m) = (problem_.d.tail(m) / kFar).cwiseMax(1).cwiseAbs2();
  if (system_.factorise(diagonal, regularisation_)) {
    const Vector solution = system_.solve(negative_residuals(point_), {.goal = kInfinity});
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

Vector InteriorPoint::negative_residuals(const QpPoint& point) const {
  Vector right(problem_.variables() + problem_.rows());
  right << -(problem_.P * point.x + problem_.q + problem_.M.transpose() * point.v),
      problem_.d - problem_.M * point.x;
  return right;
}

/// A residual adds to the duality gap in proportion to x or v, and a solve may leave a small share
/// of what the gap is now.
Accuracy InteriorPoint::accuracy_for(const Vector& residuals, double complementarity) const {
  const double x = 1 + largest(point_.x);
  const double v = 1 + largest(point_.v);
  const double gap = x * residuals.head(problem_.variables()).norm() +
                     v * residuals.tail(problem_.rows()).norm() + complementarity;
  return {
      .upper_weight = x, .lower_weight = v, .goal = 1e-3 * gap + 0.01 * kEpsilon<double> * x * v};
}

InteriorPoint::Direction InteriorPoint::direction(const Vector& right, const Vector& excess) {
  const Eigen::Index m = problem_.inequalities();
  Vector whole = right;
  whole.tail(m) += excess.cwiseQuotient(z()) - slack_;
  const Vector solution = system_.solve(whole, accuracy_);
  Direction d{.x = solution.head(problem_.variables()),
              .v = solution.tail(problem_.rows()),
              .slack = -(excess + slack_.cwiseProduct(solution.tail(m))).cwiseQuotient(z())};
  d.primal_length = longest_step(slack_, d.slack);
  d.dual_length = longest_step(z(), d.v.tail(m));
  return d;
}

/// Each slack·z after steps that are `reach` longer than the direction allows.
Vector InteriorPoint::products_after(const Direction& d, double reach) const {
  return (slack_ + std::min(1.0, d.primal_length + reach) * d.slack)
      .cwiseProduct(z() + std::min(1.0, d.dual_length + reach) * d.v.tail(slack_.size()));
}

std::optional<InteriorPoint::Direction> InteriorPoint::predict_and_correct() {
  const Eigen::Index m = problem_.inequalities();
  Vector diagonal = Vector::Zero(problem_.rows());
  diagonal.tail(m) = slack_.cwiseQuotient(z());
  if (!system_.factorise(diagonal, regularisation_)) return {};
  const Vector right = negative_residuals(point_);
  Vector residuals = right;
  residuals.tail(m) -= slack_;
  accuracy_ = accuracy_for(residuals, mean_complementarity());
  Vector excess = slack_.cwiseProduct(z());
  Direction d = direction(right, excess);
  if (!(system_.error() < kWorstSolveError)) return {};
  if (m == 0) return d;

  const double mu = mean_complementarity();
  double target = mu * std::clamp(std::pow(products_after(d, 0).mean() / mu, 3), 1e-6, 1.0);
  // Reaching the boundary long before the residuals are gone would leave no room to remove them.
  const double lag = std::abs(point_.x.dot(residuals.head(problem_.variables()))) +
                     std::abs(point_.v.dot(residuals.tail(problem_.rows())));
  target = std::max(target, std::min(mu / 2, 1e-4 * lag / m));
  excess.array() += d.slack.cwiseProduct(d.v.tail(m)).array() - target;
  d = direction(right, excess);

  // Each corrector pulls the outlying products of a longer step back towards the target.
  const int correctors = std::clamp(std::ilogb(system_.factorisation_cost()), 1, 4);
  for (int k = 0; k < correctors && std::min(d.primal_length, d.dual_length) < 0.9; ++k) {
    const Vector products = products_after(d, 0.3);
    excess +=
        (products - products.cwiseMax(target / 10).cwiseMin(10 * target)).cwiseMin(10 * target);
    Direction longer = direction(right, excess);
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
    if (regularisation_ > 1e-3) return false;
    regularisation_ *= 30;
    least_regularisation_ = std::min(least_regularisation_ * 10, regularisation_);
  }
  const double before = mean_complementarity();
  const double inside = slack_.size() == 0 ? 1 : kShareOfLongestStep;
  const double primal = inside * d->primal_length;
  const double dual = inside * d->dual_length;
  point_.x += primal * d->x;
  slack_ += primal * d->slack;
  point_.v += dual * d->v;
  const double shrink = before > 0 ? std::clamp(mean_complementarity() / before, 0.01, 0.3) : 0.01;
  regularisation_ = std::max(least_regularisation_, regularisation_ * shrink);
  return true;
}

Vector InteriorPoint::looks_active() const {
  Vector active = Vector::Ones(problem_.rows());
  active.tail(slack_.size()) = (z().array() > slack_.array()).cast<double>();
  return active;
}

QpPoint InteriorPoint::trim() const {
  return {.x = point_.x, .v = point_.v.cwiseProduct(looks_active())};
}

std::optional<QpPoint> InteriorPoint::polish() {
  constexpr double kSwitchedOff = 1e40;
  const Eigen::Index n = problem_.variables();
  const Eigen::Index m = problem_.inequalities();
  const Vector active = looks_active();
  const double regularisation = std::max(1e-9, least_regularisation_);
  if (!system_.factorise(kSwitchedOff * (1 - active.array()), regularisation)) return {};

  // Proximal steps stay near the interior point where the active set leaves x or v open.
  QpPoint point = trim();
  double error = std::numeric_limits<double>::infinity();
  for (int step = 0; step < 10; ++step) {
    Vector right = negative_residuals(point);
    right.tail(active.size()).array() *= active.array();
    if (!(largest(right) < std::exchange(error, largest(right)) / 2)) break;
    const Vector change = system_.solve(right, accuracy_for(right, 0));
    point.x += change.head(n);
    point.v += change.tail(active.size()).cwiseProduct(active);
  }
  point.v.tail(m) = point.v.tail(m).cwiseMax(0);
  return point;
}

}  // namespace karush
