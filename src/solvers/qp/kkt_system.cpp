#include "solvers/qp/kkt_system.h"

#include <cmath>
#include <limits>
#include <vector>

namespace karush {
namespace {

constexpr std::size_t kMostRefinements = 12;

/// The upper triangle, with every diagonal entry stored.
Sparse assemble(const QpProblem& problem) {
  const Eigen::Index n = problem.variables();
  Sparse matrix(n + problem.rows(), n + problem.rows());
  matrix.reserve(problem.P.nonZeros() + problem.M.nonZeros() + matrix.cols());
  for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
    matrix.startVec(j);
    if (j < n) {
      for (Sparse::InnerIterator entry(problem.P, j); entry && entry.row() < j; ++entry) {
        matrix.insertBack(entry.row(), j) = entry.value();
      }
    } else {
      for (SparseRows::InnerIterator entry(problem.M, j - n); entry; ++entry) {
        matrix.insertBack(entry.col(), j) = entry.value();
      }
    }
    matrix.insertBack(j, j) = 0;
  }
  matrix.finalize();
  return matrix;
}

}  // namespace

KktSystem::KktSystem(const QpProblem& problem, ThreadPool& pool)
    : curvatures_(problem.P.diagonal()),
      ordering_(choose_ordering(assemble(problem))),
      matrix_(ordering_.apply(assemble(problem))),
      factor_(matrix_, ordering_.split, pool) {}

bool KktSystem::factorise(const Vector& diagonal, double rho) {
  Vector entries(matrix_.cols());
  Vector added(matrix_.cols());
  entries << curvatures_, -diagonal;
  added << Vector::Constant(curvatures_.size(), rho), Vector::Constant(diagonal.size(), -rho);
  entries = ordering_.permutation * (entries + added).eval();
  for (Eigen::Index j = 0; j < matrix_.cols(); ++j) {
    matrix_.valuePtr()[matrix_.outerIndexPtr()[j + 1] - 1] = entries[j];
  }
  // A trace stays, so that even a singular system has one solution.
  regularisation_ = ordering_.permutation * ((1 - 1e-6) * added).eval();
  return factor_.factorise(matrix_);
}

/// Refines by generalised conjugate residuals (Eisenstat, Elman and Schultz, 1983). Plain
/// refinement would crawl along each direction in which the system is weaker than ρ.
Vector KktSystem::solve(const Vector& right, const Accuracy& accuracy) {
  const Eigen::Index n = curvatures_.size();
  Vector weights(right.size());
  weights << Vector::Constant(n, accuracy.upper_weight),
      Vector::Constant(right.size() - n, accuracy.lower_weight);
  weights = ordering_.permutation * weights;
  const Vector target = ordering_.permutation * right;
  const auto multiply = [&](const Vector& values) -> Vector {
    return matrix_.selfadjointView<Eigen::Upper>() * values - regularisation_.cwiseProduct(values);
  };

  Vector solution = factor_.solve(target);
  Vector residual = target - multiply(solution);
  error_ = (residual - regularisation_.cwiseProduct(solution)).cwiseProduct(weights).norm() /
           (target.cwiseProduct(weights).norm() + std::numeric_limits<double>::min());
  residual.array() *= weights.array();
  std::vector<Vector> directions;
  std::vector<Vector> images;
  while (images.size() < kMostRefinements && residual.norm() > accuracy.goal) {
    Vector direction = factor_.solve(residual.cwiseQuotient(weights));
    Vector image = multiply(direction).cwiseProduct(weights);
    const double whole = image.norm();
    for (std::size_t k = 0; k < images.size(); ++k) {
      const double overlap = images[k].dot(image);
      image -= overlap * images[k];
      direction -= overlap * directions[k];
    }
    const double length = image.norm();
    if (!(length > 1e-8 * whole)) break;
    images.push_back(image / length);
    directions.push_back(direction / length);
    const double share = images.back().dot(residual);
    if (!(std::abs(share) > 0.01 * residual.norm())) break;  // Rounding is all that is left.
    solution += share * directions.back();
    residual -= share * images.back();
  }
  return ordering_.permutation.inverse() * solution;
}

}  // namespace karush
