#include "solvers/qp/kkt/kkt_system.h"

#include <cmath>
#include <limits>
#include <utility>

#include "solvers/sparse_lines.h"

namespace karush {
namespace {

constexpr std::size_t kMostRefinements = 12;
/// Refinement leaves this share of ρ, so that even a singular system has one solution.
constexpr double kRhoLeft = 1e-6;

}  // namespace

void KktSystem::set_problem(const QpProblem& problem) {
  problem_ = &problem;
  rho_ = 0;
  bounds_ = find_bounds(problem);
  general_rows_.clear();
  RowBuilder rows;
  for (int i = 0; i < problem.rows(); ++i) {
    if (problem.is_bound(i)) continue;
    general_rows_.push_back(i);
    rows.add_line(problem.M, i);
    rows.end_row(0);
  }
  general_ = rows.matrix(problem.variables());
  bound_weights_.resize(std::ssize(bounds_));
  reduced_.resize(problem.variables() + general_.rows());
  if (back_end_ && back_end_->set_values(problem.P, general_)) return;
  back_end_.reset();
  back_end_ = make_back_end(problem.P, general_);
}

bool KktSystem::factorise(Vector diagonal, double rho, ThreadPool& pool) {
  if (problem_->regularisation.size() > 0) diagonal += problem_->regularisation;
  if (rho == rho_ && diagonal == diagonal_) return true;
  const Eigen::Index n = problem_->variables();
  reduced_.head(n) = diagonal.head(n).array() + rho;
  for (int k = 0; k < general_.rows(); ++k) reduced_[n + k] = -diagonal[n + general_rows_[k]] - rho;
  for (int k = 0; k < bound_weights_.size(); ++k) {
    const auto [row, column, value] = bounds_[k];
    bound_weights_[k] = 1 / (diagonal[n + row] + rho);
    reduced_[column] += value * value * bound_weights_[k];
  }
  rho_ = 0;
  if (!back_end_->factorise(reduced_, pool)) return false;
  diagonal_ = std::move(diagonal);
  rho_ = rho;
  return true;
}

Vector KktSystem::apply_factors(const Vector& right) {
  const Eigen::Index n = problem_->variables();
  reduced_.head(n) = right.head(n);
  for (int k = 0; k < general_.rows(); ++k) reduced_[n + k] = right[n + general_rows_[k]];
  for (int k = 0; k < bound_weights_.size(); ++k) {
    const auto [row, column, value] = bounds_[k];
    reduced_[column] += value * bound_weights_[k] * right[n + row];
  }
  back_end_->solve(reduced_);
  Vector solution(right.size());
  solution.head(n) = reduced_.head(n);
  for (int k = 0; k < general_.rows(); ++k) solution[n + general_rows_[k]] = reduced_[n + k];
  for (int k = 0; k < bound_weights_.size(); ++k) {
    const auto [row, column, value] = bounds_[k];
    solution[n + row] = (value * reduced_[column] - right[n + row]) * bound_weights_[k];
  }
  return solution;
}

/// By the matrix that refinement aims at. A removed row gives 0.
Vector KktSystem::multiply(const Vector& values) const {
  const Eigen::Index n = problem_->variables();
  const double rho = kRhoLeft * rho_;
  Vector product(values.size());
  for (Eigen::Index j = 0; j < n; ++j) {
    const bool removed = std::isinf(diagonal_[j]);
    product[j] = removed ? 0 : dot_line(problem_->P, j, values) + (diagonal_[j] + rho) * values[j];
  }
  const auto finish_row = [&](Eigen::Index i, double sum) {
    product[i] = std::isinf(diagonal_[i]) ? 0 : sum - (diagonal_[i] + rho) * values[i];
  };
  for (const auto [row, column, value] : bounds_) {
    product[column] += value * values[n + row];
    finish_row(n + row, value * values[column]);
  }
  for (int k = 0; k < general_.rows(); ++k) {
    const Eigen::Index i = n + general_rows_[k];
    finish_row(i, std::isinf(diagonal_[i])
                      ? 0
                      : dot_and_add_line(general_, k, values, values[i], product));
  }
  product.head(n) = (diagonal_.head(n).array() < kInfinity).select(product.head(n), 0);
  return product;
}

/// Refines by generalised conjugate residuals (Eisenstat, Elman and Schultz, 1983). Plain
/// refinement would crawl along each direction in which the system is weaker than ρ.
Vector KktSystem::solve(const Vector& right, const Accuracy& accuracy) {
  const Eigen::Index n = problem_->variables();
  const Eigen::Index m = problem_->rows();
  const auto weigh = [&](Vector& values, double upper, double lower) {
    values.head(n) *= upper;
    values.tail(m) *= lower;
  };
  const auto norm = [&](const auto& upper, const auto& lower) {
    return std::hypot(accuracy.upper_weight * upper.norm(), accuracy.lower_weight * lower.norm());
  };
  Vector solution = apply_factors(right);
  if (std::isinf(accuracy.goal)) return solution;
  Vector residual = multiply(solution);
  residual = right - residual;
  const double removed = (1 - kRhoLeft) * rho_;
  error_ = norm(residual.head(n) - removed * solution.head(n),
                residual.tail(m) + removed * solution.tail(m)) /
           (norm(right.head(n), right.tail(m)) + std::numeric_limits<double>::min());
  weigh(residual, accuracy.upper_weight, accuracy.lower_weight);
  was_accurate_ = residual.norm() <= accuracy.goal / 10;
  std::vector<Vector> directions;
  std::vector<Vector> images;
  while (images.size() < kMostRefinements && residual.norm() > accuracy.goal) {
    const double left = residual.norm();
    Vector direction = residual;
    weigh(direction, 1 / accuracy.upper_weight, 1 / accuracy.lower_weight);
    direction = apply_factors(direction);
    Vector image = multiply(direction);
    weigh(image, accuracy.upper_weight, accuracy.lower_weight);
    const double whole = image.norm();
    for (std::size_t k = 0; k < images.size(); ++k) {
      const double overlap = images[k].dot(image);
      image -= overlap * images[k];
      direction -= overlap * directions[k];
    }
    const double length = image.norm();
    if (!(length > 1e-8 * whole)) break;
    images.push_back(std::move(image *= 1 / length));
    directions.push_back(std::move(direction *= 1 / length));
    const double share = images.back().dot(residual);
    if (!(std::abs(share) > 0.01 * left)) break;  // Rounding is all that is left.
    solution += share * directions.back();
    residual -= share * images.back();
  }
  return solution;
}

}  // namespace karush
