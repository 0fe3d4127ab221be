#pragma once

#include <memory>
#include <vector>

#include "base/team.h"
#include "solvers/decomposition/active_set.h"
#include "solvers/decomposition/holder.h"
#include "solvers/decomposition/ledger.h"

namespace karush {

/// Holds a dual in this process. Its Gram matrix does the work, on the team's threads or a GPU.
class LocalHolder : public Holder {
 public:
  /// The references must outlive the holder. Variables of one row should be neighbours.
  /// Unless `counting` is left as it is, the recounts prove nothing.
  LocalHolder(const Dual& dual, std::vector<double> beta, const Gram& gram, Team& team,
              Pass counting = Pass::recount);

  [[nodiscard]] bool has_float32() const override { return gram_.has_float32(); }
  [[nodiscard]] double nanoseconds_per_value() const override {
    return gram_.nanoseconds_per_value();
  }
  Proposal propose(std::size_t count, bool may_retire) override;
  std::vector<Index> in_play() override { return active_->variables(); }
  WorkingSet hand_over(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double recount() override;

  /// Takes over another holder's recount, so that the next one adds only the differences.
  void adopt(Recount counted);

  /// The point as of the last recount.
  [[nodiscard]] const Recount& counted() const { return counted_; }

  // The steps of the above, for a holder that has only a part of a dual.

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
  Team& team_;
  Pass counting_;
  std::vector<double> beta_;
  std::unique_ptr<ActiveSet> active_;
  Recount counted_;
  Ledger ledger_;
};

}  // namespace karush
