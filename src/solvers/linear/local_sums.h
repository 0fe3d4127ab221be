#pragma once

#include <optional>

#include "solvers/linear/row_sums.h"

namespace karush {

class LocalCurvedRows final : public CurvedRows {
 public:
  /// The data must outlive this.
  LocalCurvedRows(const RowProducts& data, ThreadPool& pool) : data_(data), pool_(pool) {}

  /// Removes the rows, and undoes `narrow`.
  void clear();
  void add(Index row, double curvature) {
    rows_.push_back(row);
    curvatures_.push_back(curvature);
  }

  [[nodiscard]] std::size_t size() const override { return rows_.size(); }
  double add_rows(Eigen::VectorXd& sum) override;
  Eigen::MatrixXd outer_products() override;
  Eigen::VectorXd squares() override;
  Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) override;
  std::vector<Index> narrow() override;

  // The steps of `multiply` and `narrow`, for rows that are a part of the whole.

  /// With a = c · (x·v − offset) for each row, adds Σ a·x to `sum`, and returns Σ a.
  double add_products(const Eigen::VectorXd& v, double offset, Eigen::VectorXd& sum);
  /// Copies the rows for `narrow_to`, and returns the columns that they use.
  std::vector<Index> prepare_to_narrow();
  /// Requires a superset of those columns.
  void narrow_to(std::span<const Index> columns);

 private:
  [[nodiscard]] const RowProducts& data() const { return narrow_ ? *narrow_ : data_; }

  const RowProducts& data_;
  ThreadPool& pool_;
  std::vector<Index> rows_;
  std::vector<double> curvatures_;
  Buffer<double> factors_;
  SparseMatrix copy_;
  std::optional<RowProducts> narrow_;
};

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
    double u;
    /// Whether the error is within the band, where the smoothed loss has curvature.
    bool curves;
  };

  [[nodiscard]] Response respond(std::size_t i, double error) const;

  const LinearProblem& problem_;
  ThreadPool& pool_;
  LinearSummary summary_;
  Smoothing smoothing_;
  std::vector<double> errors_;
  /// The scaled multipliers that the smoothing is centred on.
  std::vector<double> centres_;
  /// How fast each row's value rises along the step.
  std::vector<double> changes_;
  LocalCurvedRows curved_;
};

}  // namespace karush
