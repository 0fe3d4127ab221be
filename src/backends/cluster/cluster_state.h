#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backends/cluster/link.h"
#include "data/row_reader.h"
#include "solvers/decomposition/dual_state.h"
#include "solvers/decomposition/reconstruction.h"
#include "svm/train/solution.h"

namespace karush::cluster {

/// The driver's copy of a training row.
struct RowCopy {
  RowCopy(const SparseRow& row, double its_label)
      : columns(row.columns.begin(), row.columns.end()),
        values(row.values.begin(), row.values.end()),
        label(its_label) {}

  [[nodiscard]] SparseRow view() const { return {.columns = columns, .values = values}; }

  std::vector<Index> columns;
  std::vector<double> values;
  double label;
};

/// A variable that has moved from 0, with its training row's number and values.
struct SupportVariable {
  Reconstruction::Entry entry;
  Index number;
  RowCopy row;
};

/// The driver's whole record of a dual, by variable. A solve can resume from it on new shards.
using Support = std::map<Index, SupportVariable>;

/// The state of one machine's dual on the shards, whose variables are numbered one shard after
/// another.
class ClusterState : public DualState {
 public:
  /// Starts the shards at the support's β, which it then keeps up to date. The references must
  /// outlive the state. Throws `Error` if the shards' rows are not the support's.
  ClusterState(Link& link, const Machine& machine, const SvmOptions& options, double work_per_value,
               Support& support, ThreadPool& pool);

  /// A shard whose values do not suit float32 uses float64 by itself.
  [[nodiscard]] bool has_float32() const override { return true; }
  [[nodiscard]] double work_per_value() const override { return work_per_value_; }
  Proposal propose(std::size_t count, bool shrinking) override;
  std::vector<Index> active_variables() override;
  WorkingSet make_working_set(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double reconstruct_gradient() override;

  /// The support vectors and the two worst violators. They alone decide the bias and the violation.
  struct Subproblem {
    std::vector<Index> variables;
    Task task;
    DualPoint point;
    /// Valid until the state is next used.
    const Gram* gram;
  };

  /// Both require that `reconstruct_gradient` was the last change.
  Subproblem support_and_violators();
  /// The certificates of all the other variables, one for each shard.
  std::vector<Certificate> certify_others(const Subproblem& subproblem, const Solution& solution);

 private:
  /// For each shard, the local indices of its variables among these, which must be sorted.
  [[nodiscard]] std::vector<std::vector<Index>> split(std::span<const Index> variables) const;
  void fetch(std::span<const Index> variables);
  void assign(std::span<const Index> variables, std::span<const double> beta);
  [[nodiscard]] RowTerms empty_terms() const;
  void resume();

  Link& link_;
  const SvmOptions& options_;
  double work_per_value_;
  Support& support_;
  ThreadPool& pool_;
  /// The index of each shard's first variable, and then the total count.
  std::vector<Index> starts_{0};
  Reconstruction reconstruction_;
  /// The last variables fetched, and their Gram matrix.
  VariableData fetched_;
  std::unique_ptr<Gram> gram_;
};

}  // namespace karush::cluster
