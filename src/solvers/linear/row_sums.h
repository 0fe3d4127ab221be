#pragma once

// All that Newton's method asks of the rows, which are in this process or on a cluster. No argument
// or result grows with the number of rows, except a local point's β.

#include <Eigen/Core>
#include <vector>

#include "karush/certificate.h"
#include "problem/linear_problem.h"

namespace karush {

/// Zeros in large pages, for a vector whose entries sparse rows reach at random.
inline Eigen::VectorXd zero_vector(Eigen::Index size) {
  Eigen::VectorXd zeros(size);
  prefer_huge_pages(zeros.data(), size * sizeof(double));
  zeros.setZero();
  return zeros;
}

/// The rows x at which the smoothed loss curves, each with its curvature c.
class CurvedRows {
 public:
  virtual ~CurvedRows() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Adds Σ c·x to `sum`, and returns Σ c.
  virtual double add_rows(Eigen::VectorXd& sum) = 0;
  /// The upper triangle of Σ c·xxᵀ.
  virtual Eigen::MatrixXd outer_products() = 0;
  /// The diagonal of Σ c·xxᵀ.
  virtual Eigen::VectorXd squares() = 0;
  /// v + Σ c·(x − mean)(x − mean)ᵀv.
  virtual Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) = 0;
  /// Drops the columns that none of these rows uses, and returns the others.
  virtual std::vector<Index> narrow() = 0;
};

/// A row's scaled multiplier u maximises u · error − conjugate(u) − proximal_weight · (u − centre)²
/// / 2.
struct Smoothing {
  double proximal_weight = 1;
  /// A curved row's change of u for a unit change of error.
  double slope = 1;
};

struct LossSums {
  /// With no loss above `largest_counted_loss`.
  double primal = 0;
  /// The part of the duality gap that moving the centres closes.
  double outer_gap = 0;
  double largest_u = 0;
};

/// Holds each row's error, and the u that its smoothing is centred on. Biases are those of the
/// centred rows, and a vector that has one has it last.
class RowSums {
 public:
  virtual ~RowSums() = default;

  [[nodiscard]] virtual const LinearSummary& summary() const = 0;

  /// Finds the errors at the point, and centres the smoothing on its β, or on 0 if it has none.
  virtual void start(const LinearPoint& point) = 0;
  virtual void set_smoothing(const Smoothing& smoothing) = 0;
  /// Centres the smoothing on the current scaled multipliers.
  virtual void recentre() = 0;

  /// Adds the rows' terms to `sums`, and the loss's negative gradient to `descent`.
  virtual void evaluate(LossSums& sums, Eigen::VectorXd& descent) = 0;
  /// As of the last `evaluate`.
  virtual CurvedRows& curved_rows() = 0;

  virtual void set_direction(const Eigen::VectorXd& step) = 0;
  /// The loss's first and second derivatives along the step, at the given length.
  virtual Eigen::Vector2d derivatives(double length) = 0;
  virtual void move(double length) = 0;

  /// The β of the current scaled multipliers, or none if the rows are in other processes.
  [[nodiscard]] virtual std::vector<double> multipliers() const = 0;
  /// Makes the point's Σβ zero and its bias that of the original rows, and certifies it. Rows in
  /// other processes use the β of their current scaled multipliers.
  virtual Certificate conclude(LinearPoint& point, double tolerance, Status otherwise) = 0;
};

}  // namespace karush
