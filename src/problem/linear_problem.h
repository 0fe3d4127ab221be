#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "data/row_products.h"

namespace karush {

/// What a solver needs to know of a `LinearProblem` apart from its rows.
struct LinearSummary {
  Eigen::Index columns = 0;
  bool classifies = false;
  bool squared = false;
  bool has_bias = false;
  bool l1 = false;
  /// Of the rows that take part.
  std::size_t size = 0;
  double total_cost = 0;
  double reach = 0;
  double lowest_target = kInfinity;
  double highest_target = -kInfinity;
  /// Of all the data.
  std::size_t rows = 0;
  std::size_t non_zeros = 0;

  /// Adds more rows of the same problem.
  void add(const LinearSummary& other) {
    size += other.size;
    total_cost += other.total_cost;
    reach += other.reach;
    lowest_target = std::min(lowest_target, other.lowest_target);
    highest_target = std::max(highest_target, other.highest_target);
    rows += other.rows;
    non_zeros += other.non_zeros;
  }
};

/// Minimise ½‖w‖² + Σ costᵢ · loss(targetᵢ − w·xᵢ − b), where b is free or 0. The loss of an error
/// e is its excess max(0, |e| − ε), or the square of that. A classifier counts e only if it has
/// the sign of the target, which is ±1.
///
/// The dual is: maximise Σ (targetᵢβᵢ − costᵢ · conjugate(βᵢ/costᵢ)) − ½‖Σ βᵢxᵢ‖², with Σ βᵢ = 0
/// if b is free. a = β/cost, the loss's slope at the row, is called its pull.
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

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] Eigen::Index columns() const { return data.matrix().columns(); }

  [[nodiscard]] double highest_pull(std::size_t i) const {
    return classifies && targets[i] < 0 ? 0 : (squared ? kInfinity : 1);
  }
  [[nodiscard]] double lowest_pull(std::size_t i) const {
    return classifies && targets[i] > 0 ? 0 : (squared ? -kInfinity : -1);
  }

  /// What the bias of the data's centred rows exceeds that of the original rows by.
  [[nodiscard]] double value_at_centres(const Eigen::VectorXd& w) const {
    return data.centres().dot(w.data());
  }

  /// Σ cost · ‖x‖², which bounds how far the multipliers can move the decision values, on average.
  [[nodiscard]] double reach() const {
    double sum = 0;
    for (std::size_t i = 0; i < size(); ++i) sum += costs[i] * data.squared_norm(rows[i]);
    return sum;
  }

  [[nodiscard]] LinearSummary summary() const {
    LinearSummary summary{.columns = columns(),
                          .classifies = classifies,
                          .squared = squared,
                          .has_bias = has_bias,
                          .l1 = l1,
                          .size = size(),
                          .total_cost = std::accumulate(costs.begin(), costs.end(), 0.0),
                          .reach = reach(),
                          .rows = data.matrix().rows(),
                          .non_zeros = data.non_zeros()};
    for (const double target : targets) {
      summary.lowest_target = std::min(summary.lowest_target, target);
      summary.highest_target = std::max(summary.highest_target, target);
    }
    return summary;
  }

  [[nodiscard]] double loss(std::size_t i, double error) const {
    const double excess =
        std::max(0.0, classifies ? targets[i] * error : std::abs(error) - epsilon);
    return squared ? excess * excess : excess;
  }

  /// The loss's convex conjugate, for a pull within its bounds.
  [[nodiscard]] double conjugate(double pull) const {
    return epsilon * std::abs(pull) + (squared ? pull * pull / 4 : 0);
  }
};

/// How far `slope` is from the subdifferential of |w|.
inline double l1_violation(double w, double slope) {
  return w == 0 ? std::max(0.0, std::abs(slope) - 1) : std::abs(slope - std::copysign(1.0, w));
}

struct LinearPoint {
  Eigen::VectorXd w;
  double bias = 0;
  /// Empty if the rows are in other processes, which then hold it.
  std::vector<double> beta;
};

}  // namespace karush
