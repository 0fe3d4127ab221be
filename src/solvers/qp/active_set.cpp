#include "solvers/qp/active_set.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/qp/settings.h"
#include "solvers/qp/sparse_lines.h"

namespace karush {

ActiveSetMethod::ActiveSetMethod(KktSystem& system, QpPoint start, ThreadPool& pool)
    : system_(system),
      problem_(system.problem()),
      pool_(pool),
      point_(std::move(start)),
      active_(point_.v.array() != 0),
      diagonal_(problem_.variables() + problem_.rows()) {
  active_.head(problem_.equalities) = true;
}

void ActiveSetMethod::change_set() {
  for (const int i : wrong_rows_) {
    active_[i] = !active_[i];
    // A violated bound takes its variable from any other bound.
    point_.v[i] = active_[i] && problem_.is_bound(i) ? kInfinity : 0;
  }
}

void ActiveSetMethod::fix_variables() {
  const Eigen::Index n = problem_.variables();
  diagonal_.head(n).setZero();
  diagonal_.tail(problem_.rows()) = active_.select(0, Vector::Constant(problem_.rows(), kInfinity));
  // Of one variable's active bounds, an equality stays, or else the largest multiplier's.
  std::vector<int> chosen(n, -1);
  for (const auto [row, column, value] : system_.bounds()) {
    int& other = chosen[column];
    if (!active_[row]) continue;
    if (other < 0 || (other >= problem_.equalities && point_.v[row] > point_.v[other])) other = row;
  }
  active_bounds_.clear();
  for (const BoundRow& bound : system_.bounds()) {
    diagonal_[n + bound.row] = kInfinity;
    point_.v[bound.row] = 0;
    active_[bound.row] = chosen[bound.column] == bound.row;
    if (!active_[bound.row]) continue;
    active_bounds_.push_back(bound);
    diagonal_[bound.column] = kInfinity;
    point_.x[bound.column] = problem_.d[bound.row] / bound.value + 0.0;  // Never −0.
  }
}

double ActiveSetMethod::update_residuals() {
  for (const BoundRow& bound : active_bounds_) point_.v[bound.row] = 0;
  residuals_ = negative_residuals(problem_, point_);
  for (const auto [row, column, value] : active_bounds_) point_.v[row] = residuals_[column] / value;
  right_ = (diagonal_.array() == 0).select(residuals_, 0);
  return largest(right_);
}

double ActiveSetMethod::wrongness(Eigen::Index row) const {
  return active_[row] ? -point_.v[row] : -residuals_[problem_.variables() + row];
}

void ActiveSetMethod::find_wrong_rows() {
  wrong_rows_.clear();
  error_ = 0;
  for (auto i = static_cast<int>(problem_.equalities); i < problem_.rows(); ++i) {
    if (!(wrongness(i) > kQp.set_rounding)) continue;
    wrong_rows_.push_back(i);
    error_ = std::max(error_, wrongness(i));
  }
}

bool ActiveSetMethod::step(double regularisation) {
  change_set();
  fix_variables();
  // Dependent rows leave pivots as small as the regularisation, which rounding can turn into 0.
  while (!system_.factorise(diagonal_, regularisation, pool_)) {
    regularisation *= 100;
    if (regularisation > kQp.most_active_set_regularisation || pool_.monitor().stopped())
      return false;
  }

  // Proximal steps stay near the last point where the active set leaves x or v open.
  double residual = update_residuals();
  // Refining a solve pays only once a plain one has shown the factors to be inaccurate.
  bool plain = true;
  for (int step = 0; step < 10; ++step) {
    const double x = 1 + largest(point_.x);
    const double v = 1 + largest(point_.v);
    const double goal = plain ? kInfinity : 1e-3 * residual * std::min(x, v);
    const Vector change =
        system_.solve(right_, {.upper_weight = x, .lower_weight = v, .goal = goal});
    point_.x += change.head(problem_.variables());
    point_.v += change.tail(problem_.rows());
    const double before = std::exchange(residual, update_residuals());
    find_wrong_rows();
    if (!std::isfinite(residual)) return false;
    const double rounding = kEpsilon<double> * std::min(1.0, largest(point_.x));
    if (residual <= (plain && step > 0 ? 100 : 2) * rounding) break;
    // The set is clearly wrong, and more digits would not change that.
    if (error_ > 1e-5 && residual < 1e-4 * error_) break;
    if (step > 0 && !(residual < before / 2)) break;
    plain = step == 0 && residual < 1e-7 * before;
  }
  return true;
}

bool ActiveSetMethod::has_converged() const {
  return changes() == 0 &&
         largest(right_) <=
             kQp.equation_rounding * (1 + std::min(largest(point_.x), largest(point_.v)));
}

QpPoint ActiveSetMethod::point() const {
  QpPoint point = point_;
  point.v.tail(problem_.inequalities()) = point.v.tail(problem_.inequalities()).cwiseMax(0);
  return point;
}

}  // namespace karush
