#include "solvers/decomposition/newton.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cmath>

namespace karush {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The Cholesky factor of K + λI, from which variables can be removed.
class ShrinkingCholesky {
 public:
  /// λ is the least of a few multiples of the rounding in K that makes the matrix definite.
  ShrinkingCholesky(const MatrixXd& kernel, double epsilon) {
    const VectorXd diagonal = kernel.diagonal().cwiseAbs();
    double ridge = 4 * epsilon * std::sqrt(static_cast<double>(kernel.rows()));
    for (int attempt = 0; attempt < 3 && !succeeded_; ++attempt, ridge *= 32) {
      lower_ = kernel;
      lower_.diagonal().array() += ridge * diagonal.array().max(1e-3 * diagonal.mean());
      succeeded_ = Eigen::LLT<Eigen::Ref<MatrixXd>>(lower_).info() == Eigen::Success;
    }
  }

  [[nodiscard]] bool succeeded() const { return succeeded_; }

  [[nodiscard]] VectorXd solve(VectorXd right) const {
    lower_.triangularView<Eigen::Lower>().solveInPlace(right);
    lower_.transpose().triangularView<Eigen::Upper>().solveInPlace(right);
    return right;
  }

  /// Makes row and column k those of the identity. Rotations fold the lost column into the rest.
  void remove(Eigen::Index k) {
    const Eigen::Index size = lower_.rows();
    lower_.row(k).head(k + 1).setZero();
    for (Eigen::Index j = k + 1; j < size; ++j) {
      if (lower_(j, k) == 0) continue;
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(lower_(j, j), lower_(j, k));
      lower_.bottomRows(size - j).applyOnTheRight(j, k, rotation);
    }
    lower_.col(k).tail(size - k).setZero();
    lower_(k, k) = 1;
  }

 private:
  MatrixXd lower_;
  bool succeeded_ = false;
};

/// The step that equalises the residuals within each group and keeps its sum. Column g of `members`
/// marks the variables of group g that are still free.
VectorXd newton_direction(const ShrinkingCholesky& factor, const MatrixXd& members,
                          const VectorXd& residuals) {
  const auto level = [&](VectorXd values) {
    values.array() *= members.rowwise().sum().array();
    for (const auto member : members.colwise()) {
      values -= member * (member.dot(values) / std::max(1.0, member.sum()));
    }
    return values;
  };
  const VectorXd unconstrained = factor.solve(level(residuals));
  MatrixXd responses(members.rows(), members.cols());
  for (Eigen::Index g = 0; g < members.cols(); ++g) responses.col(g) = factor.solve(members.col(g));
  const VectorXd biases =
      (members.transpose() * responses).ldlt().solve(members.transpose() * unconstrained);
  return level(unconstrained - responses * biases);
}

}  // namespace

double nanoseconds_to_factorise(std::size_t free_variables) {
  const auto size = static_cast<double>(free_variables);
  return 2000 + size * size * (10 + size / 30);
}

template <class Real>
void newton_steps(WorkingSet& set, std::span<const Index> free, std::span<const double> residuals,
                  simd::Block<Real> tile, double nanoseconds) {
  const auto size = static_cast<Eigen::Index>(free.size());
  MatrixXd kernel(size, size);
  MatrixXd members = MatrixXd::Zero(size, kMaxGroups);
  for (Eigen::Index j = 0; j < size; ++j) {
    const Real* line = tile.values + free[j] * tile.stride;
    for (Eigen::Index i = 0; i < size; ++i) kernel(i, j) = line[free[i]];
    members(j, set.variables[free[j]].group) = 1;
  }
  if (members.col(1).isZero()) members.conservativeResize(size, 1);
  ShrinkingCholesky factor(kernel, kEpsilon<Real>);
  if (!factor.succeeded()) return;

  VectorXd slopes = VectorXd::Map(residuals.data(), size);
  const double step_nanoseconds = 1000 + 1.5 * static_cast<double>(size * size);
  for (int steps = 0; steps * step_nanoseconds <= nanoseconds; ++steps) {
    const VectorXd direction = newton_direction(factor, members, slopes);
    const VectorXd response = kernel * direction;
    const double least_curvature =
        kEpsilon<Real> * direction.cwiseAbs2().dot(kernel.diagonal().cwiseAbs());
    double length = slopes.dot(direction) / std::max(direction.dot(response), least_curvature);
    if (!(length > 0 && std::isfinite(length))) return;

    const auto bound_ahead = [&](Eigen::Index i) {
      return direction[i] > 0 ? set.variables[free[i]].upper : set.variables[free[i]].lower;
    };
    Eigen::Index blocking = -1;
    for (Eigen::Index i = 0; i < size; ++i) {
      if (direction[i] == 0) continue;
      const double room = (bound_ahead(i) - set.beta[free[i]]) / direction[i];
      if (room < length) {
        length = room;
        blocking = i;
      }
    }
    for (Eigen::Index i = 0; i < size; ++i) set.move(free[i], length * direction[i]);
    if (blocking < 0) return;
    slopes -= length * response;
    members.row(blocking).setZero();
    factor.remove(blocking);
  }
}

template void newton_steps(WorkingSet&, std::span<const Index>, std::span<const double>,
                           simd::Block<float>, double);
template void newton_steps(WorkingSet&, std::span<const Index>, std::span<const double>,
                           simd::Block<double>, double);

}  // namespace karush
