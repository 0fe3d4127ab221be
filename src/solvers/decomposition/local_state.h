#pragma once

#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "solvers/decomposition/active_set.h"
#include "solvers/decomposition/dual_state.h"
#include "solvers/decomposition/reconstruction.h"
#include "solvers/decomposition/screening.h"

namespace karush {

/// The state of a dual in this process. Its Gram matrix does the work, on the pool's threads or a
/// GPU.
class LocalState : public DualState {
 public:
  /// The references must outlive the state. Variables of one row should be neighbours.
  /// The gradient is reconstructed by `precision`, and a certificate requires the default.
  LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool,
             Pass precision = Pass::reconstruction);

  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double work_per_value() const override { return gram_.work_per_value(); }
  Proposal propose(std::size_t count, bool shrinking) override;
  std::vector<Index> active_variables() override { return active_->variables(); }
  WorkingSet make_working_set(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double reconstruct_gradient() override;

  /// Lets reconstructions use `Screening`, if the Gram matrix and the precision suit it.
  void allow_screening();

  /// Takes a point whose outputs are known, so that the next reconstruction adds only the changes.
  void adopt(DualPoint point);

  /// The point as of the last reconstruction.
  [[nodiscard]] const DualPoint& point() const { return point_; }

  // The steps of the functions above, for a cluster's shard, which has only a part of a dual.

  [[nodiscard]] ActiveSet& active() { return *active_; }
  /// Sets the β of active variables, without updating any residual. Returns the change in f.
  Terms assign(std::span<const Index> variables, std::span<const double> beta);
  /// Adds the terms to the outputs, which are first cleared if `from_zero`.
  void add_to_outputs(const Terms& terms, bool from_zero);
  /// Makes every variable active, with the residual that its output gives.
  void reactivate();

 private:
  [[nodiscard]] Active activate(Index variable) const;

  const Dual& dual_;
  const Gram& gram_;
  ThreadPool& pool_;
  Pass precision_;
  std::vector<double> beta_;
  std::shared_ptr<ActiveSet> active_;
  DualPoint point_;
  Reconstruction reconstruction_;
  std::optional<Screening> screening_;
};

}  // namespace karush
