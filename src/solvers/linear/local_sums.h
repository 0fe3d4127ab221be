#pragma once

#include "solvers/linear/local_curved_rows.h"
#include "solvers/linear/row_sums.h"

namespace karush {

/// Σ|β| over the positive β, and over the negative.
Eigen::Vector2d sum_sides(std::span<const double> betas);

/// Scales down the heavier side's β to make the two sums equal.
void balance(std::span<double> betas, const Eigen::Vector2d& sides);

/// The sums over rows that are in this process.
class LocalSums final : public RowSums {
 public:
  /// The problem must outlive this.
  LocalSums(const LinearProblem& problem, ThreadPool& pool)
      : problem_(problem), pool_(pool), summary_(problem.summary()), curved_(problem.data, pool) {}

  [[nodiscard]] const LinearSummary& summary() const override { return summary_; }
  void start(const LinearPoint& point) override;
  void set_smoothing(const Smoothing& smoothing) override { smoothing_ = smoothing; }
  void recentre() override;
  void evaluate(LossSums& sums, Eigen::VectorXd& descent) override;
  LocalCurvedRows& curved_rows() override { return curved_; }
  void set_direction(const Eigen::VectorXd& step) override;
  Eigen::Vector2d derivatives(double length) override;
  void move(double length) override;
  [[nodiscard]] std::vector<double> multipliers() const override;
  Certificate conclude(LinearPoint& point, double tolerance, Status otherwise) override;

 private:
  struct Response {
    double pull;
    /// Whether the error is within the band, where the smoothed loss has curvature.
    bool curves;
  };

  [[nodiscard]] Response respond(std::size_t i, double error) const;

  const LinearProblem& problem_;
  ThreadPool& pool_;
  LinearSummary summary_;
  Smoothing smoothing_;
  std::vector<double> errors_;
  /// The pulls that the smoothing is centred on.
  std::vector<double> centres_;
  /// How fast each row's value rises along the step.
  std::vector<double> changes_;
  LocalCurvedRows curved_;
};

}  // namespace karush
