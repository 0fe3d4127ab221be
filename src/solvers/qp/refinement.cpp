#include "solvers/qp/refinement.h"

#include <cmath>

#include "base/numbers.h"
#include "solvers/qp/scaling.h"
#include "solvers/qp/settings.h"
#include "solvers/sparse_lines.h"

namespace karush {
namespace {

/// The unit of each variable's residual, and then of each row's.
Vector residual_units(const QpUnits& units) {
  Vector both(units.x.size() + units.rows.size());
  both << units.objective * units.x.cwiseInverse(), units.rows;
  return both;
}

/// If all errors pass, only their sum, the gap, is left to correct, and each of them counts.
auto is_unsettled(const QpCheck& check) {
  const bool all_pass = (check.errors.array() <= check.allowed.array()).all();
  const double share = all_pass ? 0 : kQp.settled_share;
  return check.errors.array() > share * check.allowed.array();
}

}  // namespace

QpPoint QpFrame::restore(const QpProblem& scaled, const QpPoint& point) const {
  QpPoint restored = unscale(point, units);
  if (!is_residual()) return restored;
  restored.x += origin.x;
  restored.v += origin.v;
  for (Eigen::Index i = scaled.equalities; i < scaled.rows(); ++i) {
    const bool was_cut = scaled.d[i] > kQp.trust_radius / 2;
    const double slack = was_cut ? kInfinity : scaled.d[i] - dot_line(scaled.M, i, point.x);
    if (point.v[i] < kQp.stalled_error && slack > kQp.stalled_error) restored.v[i] = 0;
  }
  return restored;
}

QpErrors errors_left(const QpCheck& check, const QpUnits& units) {
  const Vector errors =
      is_unsettled(check).select(check.errors, 0).cwiseQuotient(residual_units(units));
  return {.primal = largest(errors.tail(units.rows.size())),
          .dual = largest(errors.head(units.x.size()))};
}

QpUnits magnified(const QpProblem& scaled, QpUnits units, const QpErrors& errors, double headroom) {
  const auto factor_for = [&](double error) {
    return error > kQp.comparable_error * errors.worst() ? headroom * errors.worst() : 1;
  };
  double primal = factor_for(errors.primal);
  double dual = factor_for(errors.dual);
  const double excess = largest(scaled.P.diagonal()) * primal / dual / kQp.largest_curvature;
  if (excess > 1) errors.primal > errors.dual ? dual *= excess : primal /= excess;

  const auto power_of_two = [](double value) { return std::ldexp(1.0, std::ilogb(value)); };
  units.x *= power_of_two(primal);
  units.rows *= power_of_two(primal);
  units.objective *= power_of_two(primal) * power_of_two(dual);
  return units;
}

ResidualProblem residual_problem(const QpProblem& problem, const QpPoint& point,
                                 const QpCheck& check, const QpUnits& units) {
  const Eigen::Index n = problem.variables();
  const Eigen::Index m = problem.inequalities();
  const Vector divisors = residual_units(units);
  const auto counts = is_unsettled(check) || check.errors.array() == 0;
  const Vector residuals = counts.select(check.residuals, 0).cwiseQuotient(divisors);

  // An inequality's multiplier must stay free to fall, so some of it is kept out of the origin. A
  // row with more is taken to stay active.
  ResidualProblem result{.frame = {.units = units, .origin = point},
                         .scaled = scale(problem, units),
                         .start = {.x = Vector::Zero(n), .v = scale(point, units).v}};
  Vector& kept = result.start.v;
  kept.head(problem.equalities).setZero();
  kept.tail(m) = kept.tail(m).cwiseMin(kQp.trust_radius);
  result.frame.origin.v -= unscale(result.start, units).v;

  QpProblem& scaled = result.scaled;
  Vector& yield = scaled.regularisation;
  yield = (kQp.yielding_share * check.allowed).cwiseQuotient(divisors).cwiseMin(kQp.most_yield);
  for (const BoundRow& bound : find_bounds(problem)) yield[n + bound.row] = 0;
  scaled.q = residuals.head(n) - scaled.M.transpose() * kept;
  scaled.d = (-residuals.tail(problem.rows())).cwiseMin(kQp.trust_radius) -
             yield.tail(problem.rows()).cwiseProduct(kept);
  return result;
}

bool clear_noise(const QpProblem& problem, const QpCheck& check, const QpUnits& units,
                 QpPoint& point) {
  const Vector fails = (check.errors.array() > check.allowed.array()).cast<double>();
  const auto variables = fails.head(problem.variables());
  const auto clear = [](Vector& values, const Vector& uses, const Vector& noise) {
    const Eigen::ArrayX<bool> is_noise =
        uses.array() > 0 && values.array() != 0 && values.array().abs() < noise.array();
    values = is_noise.select(0, values);
    return is_noise.any();
  };
  const bool in_x = clear(point.x,
                          problem.P.cwiseAbs() * variables +
                              problem.M.cwiseAbs().transpose() * fails.tail(problem.rows()),
                          kQp.noise * units.x);
  const bool in_v = clear(point.v, problem.M.cwiseAbs() * variables,
                          kQp.noise * units.objective * units.rows.cwiseInverse());
  return in_x || in_v;
}

}  // namespace karush
