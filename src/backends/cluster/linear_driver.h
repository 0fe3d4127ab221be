#pragma once

#include <optional>

#include "backends/cluster/link.h"
#include "data/statistics.h"
#include "svm/model/model_data.h"

namespace karush::cluster {

/// Trains a linear formulation's machines. The multipliers stay with the shards, so the machines
/// get none.
class LinearDriver {
 public:
  /// Chooses the model's `w_columns`. `labels` are the survey's. The references must outlive this.
  LinearDriver(Link& link, ModelData& model, std::span<const double> labels, Monitor& monitor);

  /// After a lost shard it goes on from the w and bias that it had reached.
  void train_machine(std::size_t m);

 private:
  [[nodiscard]] std::vector<Index> choose_columns() const;
  /// The first shard's, as any value near a column's own serves.
  [[nodiscard]] Centres choose_centres() const;
  void prepare();

  Link& link_;
  ModelData& model_;
  Monitor& monitor_;
  Interval usual_targets_;
  Centres centres_;
  /// Of the rows, when they were first prepared.
  std::optional<std::uint64_t> checksum_;
};

}  // namespace karush::cluster
