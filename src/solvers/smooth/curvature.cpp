#include "solvers/smooth/curvature.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>
#include <random>

namespace karush {
namespace {

/// With more free directions, the test covers a Krylov subspace, which holds the extreme ones.
constexpr Eigen::Index kMostProducts = 40;
/// Differences cannot tell a smaller eigenvalue of the scaled Hessian from 0.
constexpr double kClearCurvature = 1e-4;
constexpr std::size_t kMostDirections = 4;

/// The first step, and the shortest that reaches another point, as shares of the variables'
/// lengths.
constexpr double kShortestMove = 1e-6;
constexpr double kGrowth = 16;
constexpr int kMostSteps = 24;
/// Beyond this share, a direction is followed only while f changes, as f may be undefined far off.
constexpr double kLongestLevelMove = 0.03;

/// Follows one direction one way. Returns false if f never rose and the first step could be taken.
bool follow(const Endpoint& from, const Vector& direction, double tol, const Restart& restart,
            std::optional<Endpoint>& lower) {
  const Vector origin = from.x();
  const auto share_of = [&](const Vector& move) {
    return largest(move.cwiseQuotient(from.lengths));
  };
  const auto is_above = [&](const Endpoint& end, double height, double other) {
    return height > other + tol * std::abs(from.f()) + from.error + end.error;
  };
  const auto visit = [&](const Vector& move) {
    std::optional<Endpoint> end = restart(origin + move);
    if (end && is_above(*end, from.f(), end->f()) && (!lower || end->f() < lower->f())) lower = end;
    return end;
  };

  Vector move = kShortestMove / share_of(direction) * direction;
  double last_height = 0;
  for (int steps = 0, undone = 0; steps < kMostSteps && undone < 2; ++steps, move *= kGrowth) {
    const std::optional<Endpoint> end = visit(move);
    if (!end) return steps == 0;
    undone += share_of(end->x() - origin) < share_of(move) / 8 ? 1 : 0;
    move = end->x() - origin;
    const double height = end->f() - from.f();
    if (is_above(*end, height, last_height) && share_of(move) > kShortestMove / 2) {
      // The vertex of the parabola through the origin and the last two heights.
      const double curvature = (height - kGrowth * last_height) / (1 - 1 / kGrowth);
      if (last_height < 0) visit((1 / kGrowth - kGrowth * last_height / curvature) / 2 * move);
      return true;
    }
    const double error = from.error + end->error;
    const bool changes =
        height < last_height - error || height > kGrowth * std::abs(last_height) + error;
    if (share_of(move) > kLongestLevelMove && !changes) break;
    last_height = height;
  }
  return false;
}

}  // namespace

std::vector<Vector> flat_or_falling_directions(Evaluator& evaluator, const Vector& x,
                                               const Linearisation& at, const Vector& v,
                                               Vector units) {
  const std::vector<double> z_box = evaluator.box_multipliers(v);
  const Vector steps = evaluator.curvature_steps();
  units = (Vector::Map(z_box.data(), x.size()).array() == 0 && steps.array() > 0).select(units, 0);
  Eigen::MatrixXd normals = units.asDiagonal() * at.normals.leftCols(v.size() - evaluator.bounds());
  for (Eigen::Index i = 0; i < normals.cols(); ++i)
    normals.col(i) = (i < at.equalities || v[i] > 0 ? 1 : 0) * normals.col(i).stableNormalized();
  Eigen::MatrixXd held(x.size(), 0);
  if (normals.cols() > 0) {
    const Eigen::ColPivHouseholderQR<Eigen::MatrixXd> factors(normals);
    held = factors.householderQ() * Eigen::MatrixXd::Identity(x.size(), factors.rank());
  }
  const Eigen::ArrayXd is_free = (units.array() > 0).cast<double>();
  const Eigen::Index count = std::min((units.array() > 0).count() - held.cols(), kMostProducts);
  if (count <= 0) return {};

  // Lanczos's method, on differences of the gradient from a point that has room on all sides.
  const Vector base = evaluator.clip(x, steps.array() * is_free);
  const Vector gradient = evaluator.lagrangian_gradient(base, v);
  Eigen::MatrixXd basis = Eigen::MatrixXd::Zero(x.size(), count);
  Eigen::MatrixXd images = basis;
  std::minstd_rand random;
  for (Eigen::Index k = 0; k < count; ++k) {
    // The random part carries on where the products find nothing new.
    Vector next = Vector::NullaryExpr(x.size(), [&] { return std::ldexp(random(), -30) - 1; });
    if (k > 0) next = 1e-6 * next + images.col(k - 1).stableNormalized();
    next.array() *= is_free;
    for (int pass = 0; pass < 2; ++pass)
      next -= held * (held.transpose() * next) + basis * (basis.transpose() * next);
    basis.col(k) = next.normalized();
    const Vector move = units.cwiseProduct(basis.col(k));
    const double length =
        1 / (is_free > 0).select(move.array().abs() / steps.array(), 0).maxCoeff();
    const Vector change =
        evaluator.lagrangian_gradient(evaluator.clip(base + length * move), v) - gradient;
    if (change.allFinite()) images.col(k) = units.cwiseProduct(change) / length;
  }
  const Eigen::MatrixXd hessian = basis.transpose() * images;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> modes((hessian + hessian.transpose()) / 2);
  std::vector<Vector> directions;
  for (Eigen::Index k = 0; k < count && directions.size() < kMostDirections; ++k) {
    if (modes.eigenvalues()[k] < kClearCurvature)
      directions.emplace_back(units.cwiseProduct(basis * modes.eigenvectors().col(k)));
  }
  return directions;
}

Descent follow_directions(const Endpoint& from, const std::vector<Vector>& directions, double tol,
                          const Restart& restart) {
  Descent descent;
  bool rises = false;
  for (std::size_t k = 0; k < 2 * directions.size() && !descent.lower; ++k)
    rises |= follow(from, (k % 2 == 0 ? 1 : -1) * directions[k / 2], tol, restart, descent.lower);
  // A floor that is not level could fall between two directions.
  descent.is_inconclusive = rises && directions.size() > 1;
  return descent;
}

}  // namespace karush
