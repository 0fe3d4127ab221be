#pragma once

#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "solvers/decomposition/active_set.h"
#include "solvers/decomposition/dual_state.h"
#include "solvers/decomposition/reconstruction.h"

namespace karush {

/// Holds a dual in this process. Its Gram matrix does the work, on the pool's threads or a GPU.
class LocalState : public DualState {
 public:
  /// The references must outlive the state. Variables of one row should be neighbours.
  /// Unless `counting` is left as it is, the recounts prove nothing.
  LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool,
             Pass counting = Pass::recount);

  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }
  Proposal propose(std::size_t count, bool may_retire) override;
  std::vector<Index> in_play() override { return active_->variables(); }
  WorkingSet hand_over(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double recount() override;

  /// Takes over another state's recount, so that the next one adds only the differences.
  void adopt(DualPoint counted);

  /// The point as of the last recount.
  [[nodiscard]] const DualPoint& counted() const { return counted_; }

  // The steps of the above, for a state that has only a part of a dual.

  [[nodiscard]] ActiveSet& active() { return *active_; }
  /// Sets variables in play, and leaves the residuals. Returns the change in f.
  Terms assign(std::span<const Index> variables, std::span<const double> beta);
  /// Adds the terms to the outputs, which are first cleared if `afresh`.
  void count(const Terms& terms, bool afresh);
  /// Puts every variable in play, with the residual that its output gives.
  void reactivate();

 private:
  [[nodiscard]] Active activate(Index variable) const;

  const Dual& dual_;
  const Gram& gram_;
  ThreadPool& pool_;
  Pass counting_;
  std::vector<double> beta_;
  std::unique_ptr<ActiveSet> active_;
  DualPoint counted_;
  Ledger ledger_;
};

}  // namespace karush
