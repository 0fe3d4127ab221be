#include "solvers/decomposition/local_state.h"

#include <algorithm>
#include <utility>

namespace karush {

LocalState::LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram,
                       ThreadPool& pool, Pass counting)
    : dual_(dual),
      gram_(gram),
      pool_(pool),
      counting_(counting),
      beta_(std::move(beta)),
      active_(make_active_set(gram, pool)),
      counted_{.beta = std::vector<double>(beta_.size()),
               .outputs = std::vector<double>(beta_.size())} {}

void LocalState::adopt(DualPoint counted) {
  counted_ = std::move(counted);
  ledger_ = Ledger(counted_.mass());
}

Proposal LocalState::propose(std::size_t count, bool may_retire) {
  Proposal proposal = active_->scan(count);
  proposal.active = active_->retire(proposal.trim(may_retire));
  return proposal;
}

WorkingSet LocalState::hand_over(std::span<const Index> variables) {
  WorkingSet set;
  set.gram = &gram_;
  set.residuals = active_->residuals(variables);
  for (const Index variable : variables) {
    set.variables.push_back(dual_.variables[variable]);
    set.beta.push_back(beta_[variable]);
  }
  return set;
}

void LocalState::apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) {
  active_->subtract(pass, assign(variables, set.beta), {.variables = variables, .sums = set.drops});
}

double LocalState::recount() {
  std::vector<Ledger::Entry> entries;
  for (std::size_t i = 0; i < beta_.size(); ++i) {
    if (beta_[i] == 0 && counted_.beta[i] == 0) continue;
    const Variable& variable = dual_.variables[i];
    entries.push_back({.row = variable.row,
                       .beta = beta_[i],
                       .counted = counted_.beta[i],
                       .target = variable.target,
                       .magnitude = gram_.magnitude(variable.row)});
  }
  const Ledger::Bill bill = ledger_.settle(entries);
  count(bill.terms, bill.afresh);
  reactivate();
  counted_.complete = !pool_.monitor().abandoned();
  counted_.rounding = bill.rounding;
  return bill.rounding;
}

Terms LocalState::assign(std::span<const Index> variables, std::span<const double> beta) {
  Terms changes;
  std::vector<Active> moved;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Index variable = variables[i];
    if (beta[i] == beta_[variable]) continue;
    changes.add(dual_.variables[variable].row, beta[i] - beta_[variable]);
    beta_[variable] = beta[i];
    moved.push_back(activate(variable));
  }
  active_->set_freedom(moved);
  return changes;
}

void LocalState::count(const Terms& terms, bool afresh) {
  if (afresh) std::ranges::fill(counted_.outputs, 0.0);
  for_each_sum(gram_, counting_, terms, std::span(dual_.variables), pool_,
               [&](std::size_t i, double sum) { counted_.outputs[i] += sum; });
}

void LocalState::reactivate() {
  counted_.beta = beta_;
  std::vector<Active> all(beta_.size());
  for (Index i = 0; i < all.size(); ++i) all[i] = activate(i);
  active_->reset(std::move(all));
}

Active LocalState::activate(Index variable) const {
  const Variable& v = dual_.variables[variable];
  return {.residual = v.target - counted_.outputs[variable],
          .variable = variable,
          .row = v.row,
          .group = v.group,
          .can_rise = beta_[variable] < v.upper,
          .can_fall = v.lower < beta_[variable]};
}

}  // namespace karush
