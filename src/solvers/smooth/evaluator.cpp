#include "solvers/smooth/evaluator.h"

#include <utility>

#include "base/numbers.h"
#include "base/require.h"

namespace karush {
namespace {

constexpr std::size_t kMaxVariables = 5000;

Vector smooth_bounds_of(std::string_view name, const std::vector<double>& bounds, std::size_t n,
                        double absent) {
  require(bounds.empty() || bounds.size() == n, "{} has {} entries, and x has {}", name,
          bounds.size(), n);
  Vector read = Vector::Constant(n, absent);
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    if (!is_no_bound(absent > 0 ? bounds[j] : -bounds[j])) read[j] = bounds[j];
  }
  return read;
}

}  // namespace

Evaluator::Evaluator(const SmoothProblem& problem, std::span<const double> start)
    : problem_(problem),
      lower_(smooth_bounds_of("lb", problem.lb, start.size(), -kInfinity)),
      upper_(smooth_bounds_of("ub", problem.ub, start.size(), kInfinity)),
      differences_([this](const Vector& x) { return stack(user_values(x)); }, lower_, upper_) {
  require(static_cast<bool>(problem.values), "the problem has no functions");
  require(!start.empty() && start.size() <= kMaxVariables,
          "there must be from 1 to {} variables, not {}", kMaxVariables, start.size());
  for (Eigen::Index j = 0; j < lower_.size(); ++j) {
    require(std::isfinite(start[j]), "entry {} of the start is {}", j, start[j]);
    require(lower_[j] <= upper_[j] && lower_[j] < kInfinity && upper_[j] > -kInfinity,
            "no value lies between lb[{}] = {} and ub[{}] = {}", j, lower_[j], j, upper_[j]);
    if (std::isfinite(lower_[j]))
      bounds_.push_back({.variable = j, .sign = -1, .limit = -lower_[j]});
    if (std::isfinite(upper_[j])) bounds_.push_back({.variable = j, .sign = 1, .limit = upper_[j]});
  }
}

Vector Evaluator::snap(const Vector& x, const Vector& reach) const {
  Vector snapped = clip(x);
  for (const Bound& bound : bounds_) {
    if (bound.limit - bound.sign * x[bound.variable] <= reach[bound.variable])
      snapped[bound.variable] = bound.sign * bound.limit;
  }
  return snapped;
}

Values Evaluator::user_values(const Vector& x) {
  Values values = problem_.values({x.data(), x.data() + x.size()});
  const std::pair counts(values.g.size(), values.h.size());
  require(counts_.value_or(counts) == counts, "g and h must have the same lengths at every point");
  counts_ = counts;
  return values;
}

Values Evaluator::values(const Vector& x) {
  Values values = user_values(x);
  for (const Bound& bound : bounds_)
    values.g.push_back(bound.sign * x[bound.variable] - bound.limit);
  return values;
}

Gradients Evaluator::user_gradients(const Vector& x, const Values& values, bool calibrate) {
  const std::size_t n = x.size();
  const std::size_t inequalities = counts_->first;
  const Vector stacked = stack(values).head(1 + values.h.size() + inequalities);
  Gradients gradients = problem_.gradients ? problem_.gradients({x.data(), n}) : Gradients{};
  bool estimated = false;
  const auto estimates = [&] {
    if (!std::exchange(estimated, true)) differences_.estimate(x, stacked, calibrate);
    return differences_.slopes().data();
  };
  if (calibrate) estimates();

  // A slope may be infinite at a bound, as that of √x is at 0. A one-sided difference is finite.
  const bool at_bound = (x.array() == lower_.array() || x.array() == upper_.array()).any();
  differenced_.setZero(stacked.size());
  const auto complete = [&](std::vector<double>& part, std::size_t first, std::size_t count) {
    if (part.empty()) {
      part.resize(count * n);
      differenced_.segment(first, count).setOnes();
    }
    if (part.size() != count * n) return;
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (differenced_[first] != 0 || (at_bound && !std::isfinite(part[i])))
        part[i] = estimates()[first * n + i];
    }
  };
  complete(gradients.f, 0, 1);
  complete(gradients.h, 1, values.h.size());
  complete(gradients.g, 1 + values.h.size(), inequalities);
  require(gradients.f.size() == n, "the gradient of f has {} entries, and x has {}",
          gradients.f.size(), n);
  return gradients;
}

Vector Evaluator::lagrangian_gradient(const Vector& x, const Vector& v) {
  const Values values = user_values(x);
  if (!stack(values).allFinite()) return Vector::Constant(x.size(), kNaN);
  const Linearisation at = linearise(values, user_gradients(x, values, /*calibrate=*/false));
  return at.gradient + at.normals * v.head(at.c.size());
}

Linearisation Evaluator::linearise_at(const Vector& x, const Values& values, bool calibrate) {
  const std::size_t n = x.size();
  Gradients gradients = user_gradients(x, values, calibrate);
  for (const Bound& bound : bounds_) {
    gradients.g.resize(gradients.g.size() + n);
    gradients.g[gradients.g.size() - n + bound.variable] = bound.sign;
  }
  return linearise(values, gradients);
}

Vector Evaluator::sizes(const Vector& x) const {
  const Vector& lengths = differences_.objective_lengths();
  const Vector sizes = x.cwiseAbs().cwiseMax(differences_.start_sizes()).cwiseMax(1e-3 * lengths);
  return (sizes.array() > 0).select(sizes, 1);
}

Eigen::MatrixXd Evaluator::curvatures() const {
  Eigen::MatrixXd all = Eigen::MatrixXd::Zero(lower_.size(), differenced_.size() + bounds());
  all.leftCols(differenced_.size()) = differences_.curvatures();
  return all;
}

SmoothTolerances Evaluator::tolerances(const Vector& x, const Linearisation& at, double tol,
                                       double resolution) const {
  const Vector moves = std::max(resolution, 4 * kEpsilon<double>) * x.cwiseAbs();
  // A variable whose answer is 0 has no size of its own there, and takes it from the start.
  const Vector& start = differences_.start_sizes();
  const Vector slope_moves =
      moves.cwiseMax(1e-4 * resolution * start.cwiseMax(differences_.objective_lengths()));
  SmoothTolerances allowed{.relative = tol,
                           .slopes = slope_moves.asDiagonal() * curvatures(),
                           .values = Vector::Zero(at.c.size()),
                           .sizes = sizes(x)};
  allowed.slopes.leftCols(differenced_.size()) += differences_.errors() * differenced_.asDiagonal();

  const Eigen::Index m = at.c.size() - bounds();
  const auto change = [&](const Vector& move) -> Vector {
    return at.normals.leftCols(m).cwiseAbs().transpose() * move +
           differences_.curvatures().rightCols(m).transpose() * move.cwiseAbs2();
  };
  // Here the start allows only its own rounding, so that a far one excuses no infeasible point.
  allowed.values.head(m) = change(moves) + change(64 * kEpsilon<double> * start).cwiseMin(tol);
  return allowed;
}

std::vector<double> Evaluator::box_multipliers(const Vector& v) const {
  std::vector<double> z_box(lower_.size());
  for (Eigen::Index k = 0; k < bounds(); ++k) {
    z_box[bounds_[k].variable] += bounds_[k].sign * v[v.size() - bounds() + k];
  }
  return z_box;
}

}  // namespace karush
