#pragma once

#include <Eigen/Core>
#include <functional>
#include <random>
#include <vector>

#include "data/row_products.h"

namespace karush {

/// Minimises, over z within bounds, a quadratic in which each zₖ has a row aₖ of a matrix:
///
///     ½‖v‖² + bias² / (2 · coupling) + Σ (½ ridgeₖ zₖ² − targetₖ zₖ + threshold · |zₖ|)
///
/// A change δ in zₖ adds δ · aₖ to v, and δ · interceptₖ · coupling to the bias. Both a linear
/// SVM's dual and a Newton step under the L1 penalty have this form.
///
/// Sweeps of single coordinates, with shrinking (Hsieh et al., 2008), find which coordinates are on
/// a bound or at 0. They converge slowly where rows correlate, so conjugate gradients on the other
/// coordinates run between them (Moré and Toraldo, 1991).
class CoordinateDescent {
 public:
  struct Coordinate {
    Index row;
    double z;
    double target;
    double lower = -kInfinity;
    double upper = kInfinity;
    double ridge = 0;
    double intercept = 1;
  };

  /// Starts with v and the bias at 0. The data must outlive this.
  CoordinateDescent(const RowProducts& data, std::vector<Coordinate> start, double threshold,
                    double coupling, ThreadPool& pool);

  /// Moves each active coordinate to its best value, and shrinks those that are far from moving.
  /// Before each move it calls `observe(k, error)`, with error = target − a·v − intercept · bias.
  /// Returns the work done, in visits to rows.
  std::size_t sweep(const std::function<void(Index, double)>& observe);

  [[nodiscard]] bool all_active() const { return active_.size() == coordinates.size(); }
  void activate_all() { active_ = all_indices(coordinates.size()); }

  std::vector<Coordinate> coordinates;
  Eigen::VectorXd v;
  double bias = 0;

 private:
  [[nodiscard]] double error(const Coordinate& coordinate) const;
  /// Without the ridge.
  [[nodiscard]] double curvature(const Coordinate& coordinate) const;
  void move_to(Coordinate& coordinate, double z);

  /// `distances` says how far each active coordinate's slope is from one that would move it.
  void shrink(std::span<const double> distances, double usual_violation);

  /// Runs conjugate gradients if the last few sweeps converged slowly. Returns the visits to rows.
  std::size_t accelerate();

  /// Moves the free coordinates by conjugate gradients. Returns the number of products with the
  /// Hessian.
  int move_together(std::span<const Index> free);

  const RowProducts& data_;
  double threshold_;
  double coupling_;
  ThreadPool& pool_;
  std::vector<Index> active_;
  /// Coordinates within this distance of moving stay active until all are activated again.
  double least_band_ = 0;
  /// The limit on one run of conjugate gradients.
  int most_products_ = 30;
  std::minstd_rand random_;
  /// What each sweep has gained since conjugate gradients last ran.
  std::vector<double> gains_;
};

}  // namespace karush
