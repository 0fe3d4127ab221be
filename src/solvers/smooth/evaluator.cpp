#include "solvers/smooth/evaluator.h"

#include "base/require.h"

namespace karush {
namespace {

constexpr std::size_t kMaxVariables = 5000;

Vector read_bounds(std::string_view name, const std::vector<double>& bounds, std::size_t n,
                   double absent) {
  require(bounds.empty() || bounds.size() == n, "{} has {} entries, and x has {}", name,
          bounds.size(), n);
  return bounds.empty() ? Vector(Vector::Constant(n, absent)) : Vector::Map(bounds.data(), n);
}

}  // namespace

Evaluator::Evaluator(const SmoothProblem& problem, std::span<const double> start)
    : problem_(problem),
      lower_(read_bounds("lb", problem.lb, start.size(), -kInfinity)),
      upper_(read_bounds("ub", problem.ub, start.size(), kInfinity)) {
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

Values Evaluator::own_values(const Vector& x) {
  Values values = problem_.values({x.data(), x.data() + x.size()});
  const std::pair sizes(values.g.size(), values.h.size());
  require(sizes_.value_or(sizes) == sizes, "g and h must have the same lengths at every point");
  sizes_ = sizes;
  return values;
}

Values Evaluator::values(const Vector& x) {
  Values values = own_values(x);
  for (const Bound& bound : bounds_)
    values.g.push_back(bound.sign * x[bound.variable] - bound.limit);
  return values;
}

/// Central differences, or next to a bound one-sided ones of the same order.
Eigen::MatrixXd Evaluator::differences(const Vector& x, const Values& values) {
  const Vector here = stack(values).head(1 + values.h.size() + values.g.size() - bounds_.size());
  Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(x.size(), here.size());
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    const auto shifted = [&](double step) {
      return stack(own_values(clip(x + step * Vector::Unit(x.size(), j))));
    };
    const double above = upper_[j] - x[j];
    const double below = x[j] - lower_[j];
    double step = std::cbrt(kEpsilon<double>) * std::max(1.0, std::abs(x[j]));
    if (std::min(above, below) >= step) {
      slopes.row(j) = (shifted(step) - shifted(-step)) / (2 * step);
    } else if (above + below > 0) {
      step = above > below ? std::min(step, above / 2) : -std::min(step, below / 2);
      slopes.row(j) = (4 * shifted(step) - shifted(2 * step) - 3 * here) / (2 * step);
    }
  }
  return slopes;
}

Linearisation Evaluator::linearise_at(const Vector& x, const Values& values) {
  const std::size_t n = x.size();
  const std::size_t inequalities = values.g.size() - bounds_.size();
  Gradients gradients = problem_.gradients ? problem_.gradients({x.data(), n}) : Gradients{};
  Eigen::MatrixXd slopes;
  const auto complete = [&](std::vector<double>& part, std::size_t first, std::size_t count) {
    if (!part.empty() || count == 0) return;
    if (slopes.size() == 0) slopes = differences(x, values);
    part.assign(slopes.data() + first * n, slopes.data() + (first + count) * n);
  };
  complete(gradients.f, 0, 1);
  complete(gradients.h, 1, values.h.size());
  complete(gradients.g, 1 + values.h.size(), inequalities);
  require(gradients.f.size() == n, "the gradient of f has {} entries, and x has {}",
          gradients.f.size(), n);
  for (const Bound& bound : bounds_) {
    gradients.g.resize(gradients.g.size() + n);
    gradients.g[gradients.g.size() - n + bound.variable] = bound.sign;
  }
  return linearise(values, gradients);
}

std::vector<double> Evaluator::box_multipliers(const Vector& v) const {
  std::vector<double> z_box(lower_.size());
  for (Eigen::Index k = 0; k < bounds(); ++k) {
    z_box[bounds_[k].variable] += bounds_[k].sign * v[v.size() - bounds() + k];
  }
  return z_box;
}

}  // namespace karush
