#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "data/row_products.h"

namespace karush {

/// Minimise ½‖w‖² + Σ costᵢ · loss(targetᵢ − w·xᵢ − b), where b is free or 0. The loss of an error
/// e is its excess max(0, |e| − ε), or the square of that. A classifier counts e only if it has
/// the sign of the target, which is ±1.
///
/// The dual is: maximise Σ (targetᵢβᵢ − costᵢ · penalty(βᵢ/costᵢ)) − ½‖Σ βᵢxᵢ‖², with Σ βᵢ = 0
/// if b is free. a = β/cost is called a row's pull.
struct LinearProblem {
  const RowProducts& data;
  /// The rows that take part. The other arrays follow this one.
  std::span<const Index> rows;
  std::span<const double> costs;
  std::vector<double> targets;
  bool classifies;
  bool squared;
  double epsilon;
  bool has_bias;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] Eigen::Index columns() const { return data.matrix().columns(); }

  [[nodiscard]] double highest_pull(std::size_t i) const {
    return classifies && targets[i] < 0 ? 0 : (squared ? kInfinity : 1);
  }
  [[nodiscard]] double lowest_pull(std::size_t i) const {
    return classifies && targets[i] > 0 ? 0 : (squared ? -kInfinity : -1);
  }

  [[nodiscard]] double within_bounds(std::size_t i, double beta) const {
    return std::clamp(beta, costs[i] * lowest_pull(i), costs[i] * highest_pull(i));
  }

  [[nodiscard]] double loss(std::size_t i, double error) const {
    const double excess =
        std::max(0.0, classifies ? targets[i] * error : std::abs(error) - epsilon);
    return squared ? excess * excess : excess;
  }

  /// The loss's convex conjugate, for a pull within its bounds.
  [[nodiscard]] double penalty(double pull) const {
    return epsilon * std::abs(pull) + (squared ? pull * pull / 4 : 0);
  }
};

struct LinearPoint {
  Eigen::VectorXd w;
  double bias = 0;
  std::vector<double> beta;
};

}  // namespace karush
