#include "solvers/decomposition/local_state.h"

#include <algorithm>
#include <utility>

namespace karush {

LocalState::LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram,
                       ThreadPool& pool, Pass precision)
    : dual_(dual),
      gram_(gram),
      pool_(pool),
      precision_(precision),
      beta_(std::move(beta)),
      active_(make_active_set(gram, pool)),
      point_{.beta = std::vector<double>(beta_.size()),
             .outputs = std::vector<double>(beta_.size())} {}

void LocalState::allow_screening() {
  if (precision_ == Pass::reconstruction && gram_.has_bounded_sums())
    screening_.emplace(dual_, gram_, pool_);
}

void LocalState::adopt(DualPoint point) {
  point_ = std::move(point);
  reconstruction_ = Reconstruction(point_.alpha_sum());
}

Proposal LocalState::propose(std::size_t count, bool shrinking) {
  Proposal proposal = active_->scan(count);
  proposal.active = active_->shrink(proposal.trim(shrinking));
  return proposal;
}

WorkingSet LocalState::make_working_set(std::span<const Index> variables) {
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
  active_->subtract(pass, assign(variables, set.beta),
                    {.variables = variables, .sums = set.output_changes});
}

double LocalState::reconstruct_gradient() {
  std::vector<Reconstruction::Entry> entries;
  for (std::size_t i = 0; i < beta_.size(); ++i) {
    if (beta_[i] == 0 && point_.beta[i] == 0) continue;
    const Variable& variable = dual_.variables[i];
    entries.push_back({.row = variable.row,
                       .beta = beta_[i],
                       .previous = point_.beta[i],
                       .target = variable.target,
                       .magnitude = gram_.magnitude(variable.row)});
  }
  const Reconstruction::Plan plan = reconstruction_.plan(entries);
  point_.beta = beta_;
  if (screening_) {
    screening_->add_to_outputs(plan.terms, plan.from_zero, point_);
  } else {
    add_to_outputs(plan.terms, plan.from_zero);
  }
  reactivate();
  point_.complete = !pool_.monitor().abandoned();
  point_.rounding = plan.rounding;
  return plan.rounding;
}

Terms LocalState::assign(std::span<const Index> variables, std::span<const double> beta) {
  Terms changes;
  std::vector<Active> moved;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Index variable = variables[i];
    if (beta[i] == beta_[variable]) continue;

    const double change = beta[i] - std::exchange(beta_[variable], beta[i]);
    changes.add(dual_.variables[variable].row, change);
    moved.push_back(activate(variable));
    moved.back().residual = -dual_.variables[variable].diagonal * change;
  }
  active_->update(moved);
  return changes;
}

void LocalState::add_to_outputs(const Terms& terms, bool from_zero) {
  if (from_zero) std::ranges::fill(point_.outputs, 0.0);
  for_each_sum(gram_, precision_, terms, std::span(dual_.variables), pool_,
               [&](std::size_t i, double sum) { point_.outputs[i] += sum; });
}

void LocalState::reactivate() {
  point_.beta = beta_;
  std::vector<Active> all(beta_.size());
  for (Index i = 0; i < all.size(); ++i) all[i] = activate(i);
  active_->reset(std::move(all));
}

Active LocalState::activate(Index variable) const {
  const Variable& v = dual_.variables[variable];
  return {.residual = v.residual(beta_[variable], point_.outputs[variable]),
          .variable = variable,
          .row = v.row,
          .group = v.group,
          .can_rise = beta_[variable] < v.upper,
          .can_fall = v.lower < beta_[variable]};
}

}  // namespace karush
