#include "solvers/qp/scaling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "solvers/conjugate_gradients.h"
#include "solvers/qp/settings.h"

namespace karush {
namespace {

/// log₂|value| to within 0.05, read from the bits.
double rough_log2(double value) {
  return static_cast<double>(std::bit_cast<std::int64_t>(std::abs(value))) * 0x1p-52 - 1022.957;
}

/// Products of three units stay finite.
double nearest_power_of_two(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(std::clamp(value * 1.4, 0x1p-300, 0x1p300));
  return std::isnan(value) ? 1 : std::bit_cast<double>(bits >> 52 << 52);
}

/// Calls `visit(outer index, inner index, value)` for each entry, with a value that may be changed.
template <class Matrix, class Visit>
void for_each_stored_entry(Matrix& matrix, const Visit& visit) {
  for (int outer = 0; outer < matrix.outerSize(); ++outer) {
    for (int k = matrix.outerIndexPtr()[outer]; k < matrix.outerIndexPtr()[outer + 1]; ++k) {
      visit(outer, matrix.innerIndexPtr()[k], matrix.valuePtr()[k]);
    }
  }
}

/// The logarithms of the units that bring the logarithms of all the data nearest to 0 by least
/// squares (Curtis and Reid, 1972). Unlike scaling by norms, this has one answer whatever the
/// user's units are. The unknowns are the variables' units xⱼ, the rows' rᵢ and the objective's f:
///
///     xⱼ − rᵢ = −log|Mᵢⱼ|,  xⱼ − f = −log|qⱼ|,  2xⱼ − f = −log Pⱼⱼ,  rᵢ = log|dᵢ|
///
/// and xⱼ = log|bound|. The vectors count for less than the matrices, and the bounds for least.
Vector fit_logarithms(const QpProblem& problem) {
  constexpr double kVectorWeight = 0.3;
  constexpr double kCurvatureWeight = 0.25;
  constexpr double kBoundWeight = 0.03;
  const Eigen::Index n = problem.variables();
  const Eigen::Index f = n + problem.rows();
  // The normal equations' diagonal, and the negatives of their entries between each xⱼ and f.
  Vector diagonal = Vector::Constant(f + 1, 1e-9);
  Vector coupling = Vector::Zero(n);
  Vector right = Vector::Zero(f + 1);
  const auto add = [&](Eigen::Index unknown, double weight, double target) {
    diagonal[unknown] += weight;
    right[unknown] += weight * target;
  };
  // The equation power·xⱼ − f = −log|value|.
  const auto add_cost = [&](Eigen::Index j, double weight, double power, double value) {
    if (value == 0) return;
    add(j, weight * power * power, -rough_log2(value) / power);
    add(f, weight, rough_log2(value));
    coupling[j] += weight * power;
  };

  for_each_stored_entry(problem.M, [&](int i, int j, double value) {
    if (!problem.is_bound(i)) {
      add(j, 1, -rough_log2(value));
      add(n + i, 1, rough_log2(value));
    } else if (problem.d[i] != 0) {
      add(j, kBoundWeight, rough_log2(problem.d[i] / value));
    }
  });
  std::vector<int> general_rows;
  for (int i = 0; i < problem.rows(); ++i) {
    if (problem.is_bound(i)) continue;
    general_rows.push_back(i);
    if (problem.d[i] != 0) add(n + i, kVectorWeight, rough_log2(problem.d[i]));
  }
  for (Eigen::Index j = 0; j < n; ++j) {
    add_cost(j, kVectorWeight, 1, problem.q[j]);
    add_cost(j, kCurvatureWeight, 2, problem.P.coeff(j, j));
  }

  const auto multiply = [&](const Vector& values) {
    Vector image = diagonal.cwiseProduct(values);
    image.head(n) -= values[f] * coupling;
    image[f] -= coupling.dot(values.head(n));
    for (const int i : general_rows) {
      const double row = values[n + i];
      double sum = 0;
      for (SparseRows::InnerIterator entry(problem.M, i); entry; ++entry) {
        sum += values[entry.col()];
        image[entry.col()] -= row;
      }
      image[n + i] -= sum;
    }
    return image;
  };
  // The answer need only be within a small part of a factor of two.
  constexpr int kMostSteps = 100;
  constexpr double kErrorPerVariable = 1e-3;
  return conjugate_gradients(
      multiply, right, diagonal.cwiseInverse(), [&](int steps, double error) {
        return steps < kMostSteps && error > kErrorPerVariable * static_cast<double>(n);
      });
}

/// Brings the largest entry of each row and column near 1 (Ruiz, 2001). A bound fits any scale of
/// its column, so it has no say in it.
void balance_largest_entries(const QpProblem& problem, QpUnits& units) {
  const auto raise = [](double& size, double value) { size = std::max(size, std::abs(value)); };
  const auto root = [](double size) { return size > 0 ? std::sqrt(size) : 1; };
  // The fit magnifies a row with many tiny entries, such as the powers of a small number. A sweep
  // would pass half of that on to the column of its largest entry, so the row is cut first.
  for_each_stored_entry(problem.M, [&](int i, int j, double value) {
    raise(units.rows[i], value * units.x[j] / kQp.largest_fitted_entry);
  });
  for (int sweep = 0; sweep < 3; ++sweep) {
    // No entry of a convex P is above both of its diagonal entries.
    Vector columns = problem.P.diagonal().cwiseProduct(units.x.cwiseAbs2()) / units.objective;
    Vector rows = Vector::Zero(problem.rows());
    const Vector inverses = units.rows.cwiseInverse();
    for_each_stored_entry(problem.M, [&](int i, int j, double value) {
      if (problem.is_bound(i)) return;
      raise(columns[j], value * units.x[j] * inverses[i]);
      raise(rows[i], value * units.x[j] * inverses[i]);
    });
    units.x.array() /= columns.unaryExpr(root).array();
    units.rows.array() *= rows.unaryExpr(root).array();
  }
}

/// The entry of the given rank, from 0 to 1, among the positive ones.
std::optional<double> quantile_of_positive(const Vector& values, double rank) {
  std::vector<double> positive;
  std::ranges::copy_if(values, std::back_inserter(positive),
                       [](double value) { return value > 0; });
  if (positive.empty()) return {};
  const auto entry =
      positive.begin() + std::lround(rank * static_cast<double>(positive.size() - 1) - 0.01);
  std::ranges::nth_element(positive, entry);
  return *entry;
}

/// A typical size of x. The rows that x = 0 breaks show it best. Other rows may be far from the
/// answer, so they count only if nothing else shows a smaller size.
double typical_variable(const QpProblem& problem, const QpUnits& units) {
  Vector forced = Vector::Zero(problem.rows());
  Vector rows = problem.d.cwiseAbs().cwiseQuotient(units.rows);
  Vector bounds = forced;
  for (Eigen::Index i = 0; i < problem.rows(); ++i) {
    if (i < problem.equalities || problem.d[i] < 0) std::swap(forced[i], rows[i]);
    if (problem.is_bound(i)) std::swap(bounds[i], rows[i]);
  }
  if (const auto size = quantile_of_positive(forced, 0.5)) return *size;
  const Vector curvatures = problem.P.diagonal().cwiseProduct(units.x);
  const Vector free_minima =
      (curvatures.array() > 0).select(problem.q.cwiseAbs().cwiseQuotient(curvatures), 0);
  const double size = std::min({quantile_of_positive(rows, 0.5).value_or(kInfinity),
                                quantile_of_positive(bounds, 0.25).value_or(kInfinity),
                                quantile_of_positive(free_minima, 0.5).value_or(kInfinity)});
  return std::isfinite(size) ? size : 1;
}

void fit_bounds(const QpProblem& problem, QpUnits& units) {
  for_each_stored_entry(problem.M, [&](int i, int j, double value) {
    if (problem.is_bound(i)) units.rows[i] = std::abs(value) * units.x[j];
  });
}

/// Chooses the two factors that leave the scaled M as it is: that of all x, and the objective's.
void normalise_vectors(const QpProblem& problem, QpUnits& units) {
  fit_bounds(problem, units);
  const double size = typical_variable(problem, units);
  units.x *= size;
  units.rows *= size;
  const Vector costs = problem.q.cwiseAbs().cwiseMax(problem.P.diagonal().cwiseProduct(units.x));
  units.objective = quantile_of_positive(costs.cwiseProduct(units.x), 0.5).value_or(1);
}

QpUnits round_units(const QpProblem& problem, QpUnits units) {
  units.x = units.x.unaryExpr(&nearest_power_of_two);
  fit_bounds(problem, units);
  units.rows = units.rows.unaryExpr(&nearest_power_of_two);
  units.objective = nearest_power_of_two(units.objective);
  return units;
}

}  // namespace

QpUnits equilibrate(const QpProblem& problem) {
  const Vector fitted = fit_logarithms(problem).unaryExpr(
      [](double logarithm) { return std::exp2(std::clamp(logarithm, -300.0, 300.0)); });
  QpUnits units{.x = fitted.head(problem.variables()),
                .rows = fitted.segment(problem.variables(), problem.rows()),
                .objective = fitted[fitted.size() - 1]};
  balance_largest_entries(problem, units);
  normalise_vectors(problem, units);
  return round_units(problem, std::move(units));
}

QpUnits equilibrate_near(const QpProblem& problem, const QpUnits& units, const QpPoint& point) {
  const double size = largest(point.x.cwiseQuotient(units.x));
  const Vector least = units.x * (size > 0 && size < 1 ? size : 1);
  QpUnits near{.x = least.cwiseMax(point.x.cwiseAbs()), .rows = Vector::Zero(problem.rows())};
  for_each_stored_entry(problem.M, [&](int i, int j, double value) {
    near.rows[i] = std::max(near.rows[i], std::abs(value) * near.x[j]);
  });
  near.rows = (near.rows.array() > 0).select(near.rows, units.rows);
  const double terms = std::max(largest(point.v.cwiseProduct(near.rows)),
                                largest(point.x.cwiseProduct(problem.P * point.x)));
  // The largest terms are those of a few rows, and typical ones are smaller.
  near.objective = terms > 0 ? terms * 1e-3 : units.objective;
  return round_units(problem, std::move(near));
}

QpProblem scale(const QpProblem& problem, const QpUnits& units) {
  QpProblem scaled = problem;
  const Vector x_over_objective = units.x / units.objective;
  const Vector inverses = units.rows.cwiseInverse();
  for_each_stored_entry(
      scaled.P, [&](int i, int j, double& value) { value *= x_over_objective[i] * units.x[j]; });
  for_each_stored_entry(scaled.M,
                        [&](int i, int j, double& value) { value *= inverses[i] * units.x[j]; });
  scale_vectors(problem, units, scaled);
  return scaled;
}

void scale_vectors(const QpProblem& problem, const QpUnits& units, QpProblem& scaled) {
  scaled.q = problem.q.cwiseProduct(units.x) / units.objective;
  scaled.d = problem.d.cwiseQuotient(units.rows);
}

QpPoint scale(const QpPoint& point, const QpUnits& units) {
  return {.x = point.x.cwiseQuotient(units.x),
          .v = point.v.cwiseProduct(units.rows) / units.objective};
}

QpPoint unscale(const QpPoint& point, const QpUnits& units) {
  return {.x = point.x.cwiseProduct(units.x),
          .v = point.v.cwiseQuotient(units.rows) * units.objective};
}

}  // namespace karush
