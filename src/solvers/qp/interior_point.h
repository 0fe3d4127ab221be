#pragma once

#include <optional>

#include "problem/qp_problem.h"
#include "solvers/qp/kkt/kkt_system.h"

namespace karush {

/// Mehrotra's predictor-corrector method with Gondzio's centrality correctors. Each step is also a
/// step of the proximal method of multipliers about the current point (Friedlander and Orban, 2012;
/// Pougkakiotis and Gondzio, 2021), so singular P and dependent rows need no special care.
class InteriorPoint {
 public:
  /// Starts on the system's problem, which should be equilibrated.
  InteriorPoint(KktSystem& system, ThreadPool& pool);

  /// False if no step could be computed.
  bool step();

  [[nodiscard]] const QpPoint& point() const { return point_; }

  /// The worst of the residuals and the complementarity, each relative to the point as a whole.
  [[nodiscard]] double distance() const;

  /// The same in absolute terms. It falls in the early steps too, while the gap is as large as the
  /// objective.
  [[nodiscard]] double absolute_distance() const;

  /// The point, with 0 for each multiplier that is below its slack.
  [[nodiscard]] QpPoint guess_active_set() const;

  /// The least regularisation that the factorisations have needed.
  [[nodiscard]] double least_regularisation() const { return least_regularisation_; }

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
  void update_residuals();
  [[nodiscard]] Accuracy accuracy_needed() const;
  /// The direction that removes the residuals, and lowers each slack·z by `excess`.
  Direction direction(const Vector& excess);
  [[nodiscard]] auto products_after(const Direction& direction, double extra_length) const;
  std::optional<Direction> predict_and_correct();

  KktSystem& system_;
  const QpProblem& problem_;
  ThreadPool& pool_;
  QpPoint point_;
  Vector slack_;
  /// −(Px + q + Mᵀv), then d − Mx − slack.
  Vector residuals_;
  Accuracy accuracy_;
  /// The weight of the proximal terms, and its floor.
  double regularisation_;
  double least_regularisation_;
};

}  // namespace karush
