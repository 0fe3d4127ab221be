#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "data/row_products.h"
#include "data/statistics.h"

namespace karush {

/// What a solver needs to know of a `LinearProblem` apart from its rows.
struct LinearSummary {
  Eigen::Index columns = 0;
  bool classifies = false;
  bool squared = false;
  bool has_bias = false;
  bool l1 = false;
  Interval usual_targets{};
  double target_size = 1;
  /// Of the rows that take part.
  std::size_t size = 0;
  double total_cost = 0;
  double weighted_norms = 0;
  /// Of all the data.
  std::size_t rows = 0;
  std::size_t non_zeros = 0;

  /// Adds more rows of the same problem.
  void add(const LinearSummary& other) {
    size += other.size;
    total_cost += other.total_cost;
    weighted_norms += other.weighted_norms;
    rows += other.rows;
    non_zeros += other.non_zeros;
  }
};

struct LinearPoint {
  Eigen::VectorXd w;
  double bias = 0;
  /// Empty if the rows are in other processes, which then hold it.
  std::vector<double> beta;
};

/// Minimise ½‖w‖² + Σ costᵢ · loss(targetᵢ − w·xᵢ − b), where b is free or 0. The loss of an error
/// e is its excess max(0, |e| − ε), or the square of that. A classifier counts e only if it has
/// the sign of the target, which is ±1.
///
/// The dual is: maximise Σ (targetᵢβᵢ − costᵢ · conjugate(βᵢ/costᵢ)) − ½‖Σ βᵢxᵢ‖², with Σ βᵢ = 0
/// if b is free. The scaled multiplier u = β/cost is the loss's slope at the row.
///
/// With `l1`, ‖w‖₁ replaces ½‖w‖², and the constraint ‖Σ βᵢxᵢ‖∞ ≤ 1 the dual's last term.
struct LinearProblem {
  /// Requires that it is not centred unless b is free.
  const RowProducts& data;
  /// The rows that take part. The other arrays follow this one.
  std::span<const Index> rows;
  std::span<const double> costs;
  std::vector<double> targets;
  bool classifies;
  bool squared;
  double epsilon;
  bool has_bias;
  /// Requires a classifier with a squared loss.
  bool l1 = false;
  Interval usual_targets = classifies ? Interval{-1, 1} : usual_range(targets, epsilon);

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] Eigen::Index columns() const { return data.matrix().columns(); }

  [[nodiscard]] double highest_u(std::size_t i) const {
    return classifies && targets[i] < 0 ? 0 : (squared ? kInfinity : 1);
  }
  [[nodiscard]] double lowest_u(std::size_t i) const {
    return classifies && targets[i] > 0 ? 0 : (squared ? -kInfinity : -1);
  }

  /// What the bias of the data's centred rows exceeds that of the original rows by.
  [[nodiscard]] double value_at_centres(const Eigen::VectorXd& w) const {
    return data.centres().dot(w.data());
  }

  /// targetᵢ − w·xᵢ − b, for a bias that is that of the centred rows.
  [[nodiscard]] std::vector<double> errors_at(const LinearPoint& point, ThreadPool& pool) const {
    std::vector<double> errors(size());
    if (!point.w.isZero(0)) data.multiply(rows, point.w.data(), errors.data(), pool);
    for (std::size_t i = 0; i < size(); ++i) errors[i] = targets[i] - errors[i] - point.bias;
    return errors;
  }

  /// Σ cost · ‖x‖², which bounds how far the multipliers can move the decision values, on average.
  [[nodiscard]] double weighted_norms() const {
    double sum = 0;
    for (std::size_t i = 0; i < size(); ++i) sum += costs[i] * data.squared_norm(rows[i]);
    return sum;
  }

  [[nodiscard]] LinearSummary summary() const {
    return {.columns = columns(),
            .classifies = classifies,
            .squared = squared,
            .has_bias = has_bias,
            .l1 = l1,
            .usual_targets = usual_targets,
            .target_size = target_size(),
            .size = size(),
            .total_cost = std::accumulate(costs.begin(), costs.end(), 0.0),
            .weighted_norms = weighted_norms(),
            .rows = data.matrix().rows(),
            .non_zeros = data.non_zeros()};
  }

  [[nodiscard]] double loss(std::size_t i, double error) const {
    const double excess =
        std::max(0.0, classifies ? targets[i] * error : std::abs(error) - epsilon);
    return squared ? excess * excess : excess;
  }

  /// How far the usual targets are from a model with w = 0, or 1 if they are not.
  [[nodiscard]] double target_size() const {
    const auto [lowest, highest] = usual_targets;
    const double size =
        has_bias && highest > lowest ? (highest - lowest) / 2 : std::max(highest, -lowest);
    return size > 0 ? size : 1;
  }

  /// The most that a row's loss adds to the objective that the gap is relative to. Under the plain
  /// loss, an outlying target adds the same large constant to the objective of every good model.
  [[nodiscard]] double largest_counted_loss() const {
    return classifies || squared ? kInfinity : 2 * target_size();
  }

  /// The loss's convex conjugate, for a u within its bounds.
  [[nodiscard]] double conjugate(double u) const {
    return epsilon * std::abs(u) + (squared ? u * u / 4 : 0);
  }
};

/// How far `slope` is from the subdifferential of |w|.
inline double l1_violation(double w, double slope) {
  return w == 0 ? std::max(0.0, std::abs(slope) - 1) : std::abs(slope - std::copysign(1.0, w));
}

}  // namespace karush
