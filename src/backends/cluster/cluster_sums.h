#pragma once

#include "backends/cluster/link.h"
#include "karush/model.h"
#include "solvers/linear/row_sums.h"

namespace karush::cluster {

/// Sends the queued commands, and gives the union of the columns that the shards return.
std::vector<Index> unite_columns(Link& link);

/// One machine's sums over the rows of all the shards, which are added in the shards' order.
class ClusterSums final : public RowSums, CurvedRows {
 public:
  /// Keeps `reached` at the current w and bias, from which a solve can resume on new shards. The
  /// references must outlive this.
  ClusterSums(Link& link, const Machine& machine, Interval usual_targets, const Centres& centres,
              LinearPoint& reached, Monitor& monitor);

  [[nodiscard]] const LinearSummary& summary() const override { return summary_; }
  void start(const LinearPoint& point) override;
  void set_smoothing(const Smoothing& smoothing) override;
  void recentre() override;
  void evaluate(LossSums& sums, Eigen::VectorXd& descent) override;
  CurvedRows& curved_rows() override { return *this; }
  void set_direction(const Eigen::VectorXd& step) override;
  Eigen::Vector2d derivatives(double length) override;
  void move(double length) override;
  [[nodiscard]] std::vector<double> multipliers() const override { return {}; }
  Certificate conclude(LinearPoint& point, double tolerance, Status otherwise) override;

 private:
  [[nodiscard]] std::size_t size() const override { return curved_count_; }
  double add_rows(Eigen::VectorXd& sum) override;
  Eigen::MatrixXd outer_products() override;
  Eigen::VectorXd squares() override;
  Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) override;
  std::vector<Index> narrow() override;

  template <class... Arguments>
  void tell(LinearCommand command, const Arguments&... arguments) {
    link_.tell_all(Command::linear, command, arguments...);
  }

  /// Sends the queued commands, and calls `read` with each shard's reply.
  void receive(const ReadReply& read);
  /// Sends the queued commands, and adds up the pairs that the shards return.
  Eigen::Vector2d sum_pairs();

  Link& link_;
  const Centres& centres_;
  LinearPoint& reached_;
  Monitor& monitor_;
  LinearSummary summary_;
  std::size_t curved_count_ = 0;
  /// The number of columns that the curved rows have.
  Eigen::Index curved_width_ = 0;
  Eigen::VectorXd step_;
};

}  // namespace karush::cluster
