#pragma once

#include <Eigen/Core>
#include <cmath>
#include <utility>

namespace karush {

/// Solves Ax = `residual` from x = 0, where `multiply(v)` is Av for a positive definite A, with
/// the diagonal preconditioner `scales`. Before each step it asks `goes_on(steps, error)`, where
/// the error is Σ scale · residual².
Eigen::VectorXd conjugate_gradients(const auto& multiply, Eigen::VectorXd residual,
                                    const Eigen::VectorXd& scales, const auto& goes_on) {
  Eigen::VectorXd solution = Eigen::VectorXd::Zero(residual.size());
  Eigen::VectorXd direction = scales.cwiseProduct(residual);
  double error = residual.dot(direction);
  for (int steps = 0; goes_on(steps, error); ++steps) {
    const Eigen::VectorXd product = multiply(direction);
    const double length = error / direction.dot(product);
    if (!(length > 0 && std::isfinite(length))) break;
    solution += length * direction;
    residual -= length * product;
    const double before = std::exchange(error, residual.cwiseAbs2().dot(scales));
    direction = scales.cwiseProduct(residual) + error / before * direction;
  }
  return solution;
}

}  // namespace karush
