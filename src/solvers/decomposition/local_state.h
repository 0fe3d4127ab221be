#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernel/gram/gram.h"
#include "solvers/decomposition/dual_state.h"
#include "solvers/decomposition/screening.h"

namespace karush {

/// An active variable: one that shrinking has not removed. Each round updates its residual.
struct Active {
  double residual;
  Index variable;
  /// Its row of the Gram matrix.
  Index row;
  std::uint8_t group;
  bool can_rise;
  bool can_fall;

  [[nodiscard]] constexpr bool is_free() const { return can_rise & can_fall; }
  [[nodiscard]] constexpr bool survives(const Cutoffs& cutoffs) const {
    const bool high = residual >= cutoffs.rise_floor[group];
    const bool low = residual <= cutoffs.fall_ceiling[group];
    return (can_rise & high) | (can_fall & (can_rise | low));
  }
};

/// The active variables and their working residuals.
class ActiveSet {
 public:
  /// Empty at first. The arguments must outlive it.
  ActiveSet(const Gram& gram, ThreadPool& pool) : gram_(gram), pool_(pool) {}

  /// Makes every variable active. Requires that `all[i]` is variable i.
  void reset(std::vector<Active> all);
  /// The worst `count` variables of the up set and of the low set, for each equality.
  [[nodiscard]] Proposal scan(std::size_t count) const;
  /// Removes the variables beyond the cutoffs, unless they are few. Returns how many remain.
  std::size_t shrink(const Cutoffs& cutoffs);
  /// In rising order.
  [[nodiscard]] std::vector<Index> variables() const;
  [[nodiscard]] std::vector<double> residuals(std::span<const Index> variables) const;
  /// Copies `can_rise` and `can_fall` from this variable.
  void update(const Active& moved);
  /// Subtracts the terms' value at each variable's row from its residual.
  void subtract(Pass pass, const Terms& terms);

 private:
  const Gram& gram_;
  ThreadPool& pool_;
  std::vector<Active> active_;
  /// The position of each active variable in `active_`.
  std::vector<Index> position_;
  std::size_t free_ = 0;
  std::size_t groups_ = 1;
};

/// The state of a dual in this process. Its Gram matrix does the work, on the pool's threads or a
/// GPU.
class LocalState : public DualState {
 public:
  /// The references must outlive the state. Variables of one row should be neighbours.
  /// The gradient is reconstructed by `precision`, and a certificate requires the default.
  LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram, ThreadPool& pool,
             Pass precision = Pass::reconstruction);

  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double float32_epsilon() const override {
    return gram_.is_quantised() ? kQuantisedEpsilon : kEpsilon<float>;
  }
  Proposal propose(std::size_t count, bool shrinking) override;
  std::vector<Index> active_variables() override { return active_.variables(); }
  WorkingSet make_working_set(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double reconstruct_gradient() override;

  /// Lets reconstructions use `Screening`, if the Gram matrix and the precision suit it.
  void allow_screening();
  /// Lets screened reconstructions on quantised rows leave an `output_error` of up to this.
  void allow_error(double error) { allowed_error_ = error; }

  /// Takes a point whose outputs are known, so that the next reconstruction adds only the changes.
  void adopt(DualPoint point);

  /// The point as of the last reconstruction.
  [[nodiscard]] const DualPoint& point() const { return extrapolated_ ? *extrapolated_ : point_; }

  // The steps of the functions above, for a cluster's shard, which has only a part of a dual.

  [[nodiscard]] ActiveSet& active() { return active_; }
  /// Sets the β of active variables, without updating any residual. Returns the change in f.
  Terms assign(std::span<const Index> variables, std::span<const double> beta);
  /// Adds the terms to the outputs, which are first cleared if `from_zero`.
  void add_to_outputs(const Terms& terms, bool from_zero);
  /// Makes every variable active, with the residual that its output gives.
  void reactivate();

 private:
  void activate_all();
  [[nodiscard]] Active activate(Index variable) const;

  const Dual& dual_;
  const Gram& gram_;
  ThreadPool& pool_;
  Pass precision_;
  std::vector<double> beta_;
  ActiveSet active_;
  /// As of the last float64 pass, and of the last reconstruction if that needed none.
  DualPoint point_;
  std::optional<DualPoint> extrapolated_;
  double allowed_error_ = 0;
  Reconstruction reconstruction_;
  std::optional<Screening> screening_;
};

}  // namespace karush
