#pragma once

#include <optional>

#include "problem/qp_problem.h"
#include "solvers/qp/kkt_system.h"

namespace karush {

/// Mehrotra's predictor-corrector method with Gondzio's centrality correctors. Each step is also a
/// step of the proximal method of multipliers about the current point (Friedlander and Orban, 2012;
/// Pougkakiotis and Gondzio, 2021), so singular P and dependent rows need no special care.
class InteriorPoint {
 public:
  /// The problem must outlive this.
  InteriorPoint(const QpProblem& problem, ThreadPool& pool);

  /// False if no step could be computed.
  bool step();

  [[nodiscard]] const QpPoint& point() const { return point_; }

  /// The point, with zero for the multipliers of the inequalities that look inactive.
  [[nodiscard]] QpPoint trim() const;

  /// The nearby point at which the others hold exactly. It is optimal only if that guess is right.
  std::optional<QpPoint> polish();

 private:
  struct Direction {
    Vector x;
    Vector v;
    Vector slack;
    /// The longest steps, up to 1, that keep the slacks and the multipliers non-negative.
    double primal_length = 0;
    double dual_length = 0;
  };

  void start();
  [[nodiscard]] auto z() const { return point_.v.tail(problem_.inequalities()); }
  [[nodiscard]] double mean_complementarity() const;
  [[nodiscard]] Vector negative_residuals(const QpPoint& point) const;
  /// 1 for each equality, and each inequality whose multiplier is above its slack; 0 for the rest.
  [[nodiscard]] Vector looks_active() const;
  [[nodiscard]] Accuracy accuracy_for(const Vector& residuals, double complementarity) const;
  /// The direction that removes the residuals, and lowers each slack·z by `excess`.
  Direction direction(const Vector& right, const Vector& excess);
  [[nodiscard]] Vector products_after(const Direction& direction, double reach) const;
  std::optional<Direction> predict_and_correct();

  const QpProblem& problem_;
  KktSystem system_;
  QpPoint point_;
  Vector slack_;
  Accuracy accuracy_;
  /// The weight of the proximal terms, and the least that the factorisations have put up with.
  double regularisation_;
  double least_regularisation_;
};

}  // namespace karush
