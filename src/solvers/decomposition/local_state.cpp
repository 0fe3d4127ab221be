#include "solvers/decomposition/local_state.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/numbers.h"

namespace karush {
namespace {

/// The up set or the low set of one equality.
struct Side {
  std::uint8_t group;
  bool rising;

  [[nodiscard]] bool has(const Active& a) const {
    return (a.group == group) & (rising ? a.can_rise : a.can_fall);
  }
  /// Highest for the worst violator.
  [[nodiscard]] double score(double residual) const { return rising ? residual : -residual; }
};

/// Estimates from a sample a score that about 1.5 · `count` of the side's variables reach.
double guess_threshold(std::span<const Active> active, Side side, std::size_t count) {
  constexpr std::size_t kRank = 24;
  // An odd stride samples both of a regression's two variables for each row.
  const std::size_t stride = (3 * count / (2 * kRank)) | 1;
  std::vector<double> sample(active.size() / stride + 1);
  std::size_t size = 0;
  for (std::size_t i = 0; i < active.size(); i += stride) {
    sample[size] = side.score(active[i].residual);
    size += side.has(active[i]);
  }
  if (size <= kRank) return -kInfinity;
  std::partial_sort(sample.begin(), sample.begin() + kRank, sample.begin() + size, std::greater{});
  return sample[kRank - 1];
}

/// Ranks by the distance from the worst, to within 1%, and keeps `count`.
void keep_worst(std::vector<Candidate>& list, Side side, std::size_t count) {
  double worst = -kInfinity;
  double mildest = kInfinity;
  for (const Candidate& candidate : list) {
    worst = std::max(worst, side.score(candidate.residual));
    mildest = std::min(mildest, side.score(candidate.residual));
  }
  // The key is rounded up, so that only the worst has the key 0.
  const double scale = 1 / (worst - mildest + std::numeric_limits<double>::min());
  radix_sort(list, 0xFFFF, [&](const Candidate& candidate) {
    const auto distance = static_cast<float>((worst - side.score(candidate.residual)) * scale);
    return (std::bit_cast<std::uint32_t>(distance) + 0xFFFF) >> 16;
  });
  list.resize(std::min(list.size(), count));
}

std::vector<Candidate> worst_of(std::span<const Active> active, Side side, std::size_t count) {
  const double threshold = guess_threshold(active, side, count);
  std::vector<Candidate> list;
  std::array<Candidate, 256> found;
  for (std::size_t begin = 0; begin < active.size(); begin += found.size()) {
    std::size_t size = 0;
    for (const Active& a : slice_of(active, begin, found.size())) {
      found[size] = {.variable = a.variable, .residual = a.residual};
      const bool high = side.score(a.residual) >= threshold;
      size += side.has(a) & high;
    }
    list.insert(list.end(), found.begin(), found.begin() + size);
  }
  keep_worst(list, side, count);
  return list;
}

/// Whether a sample shows enough removable variables to be worth compacting the array.
bool worth_shrinking(std::span<const Active> active, const Cutoffs& cutoffs) {
  constexpr std::size_t kSample = 128;
  if (active.size() < 32 * kSample) return true;
  std::size_t leaving = 0;
  for (std::size_t i = 0; i < active.size(); i += (active.size() / kSample) | 1) {
    leaving += !active[i].survives(cutoffs);
  }
  return leaving > kSample / 32;
}

}  // namespace

void ActiveSet::reset(std::vector<Active> all) {
  active_ = std::move(all);
  position_ = all_indices(active_.size());
  free_ = std::ranges::count_if(active_, &Active::is_free);
  groups_ = std::ranges::any_of(active_, &Active::group) ? 2 : 1;
}

Proposal ActiveSet::scan(std::size_t count) const {
  Proposal proposal{.groups = {}, .active = active_.size(), .free = free_};
  const std::size_t sides = 2 * groups_;
  pool_.run(sides, [&](std::size_t s) {
    const Side side{.group = static_cast<std::uint8_t>(s / 2), .rising = s % 2 == 0};
    auto& [up, low] = proposal.groups[side.group];
    (side.rising ? up : low) = worst_of(active_, side, count);
  });
  return proposal;
}

std::size_t ActiveSet::shrink(const Cutoffs& cutoffs) {
  if (!worth_shrinking(active_, cutoffs)) return active_.size();
  Index kept = 0;
  for (const Active a : active_) {
    active_[kept] = a;
    position_[a.variable] = kept;
    kept += a.survives(cutoffs);
  }
  active_.resize(kept);
  return kept;
}

std::vector<Index> ActiveSet::variables() const {
  std::vector<Index> variables(active_.size());
  std::ranges::transform(active_, variables.begin(), &Active::variable);
  return variables;
}

std::vector<double> ActiveSet::residuals(std::span<const Index> variables) const {
  std::vector<double> residuals(variables.size());
  std::ranges::transform(variables, residuals.begin(),
                         [&](Index variable) { return active_[position_[variable]].residual; });
  return residuals;
}

void ActiveSet::update(const Active& moved) {
  Active& a = active_[position_[moved.variable]];
  free_ = free_ + moved.is_free() - a.is_free();
  a.can_rise = moved.can_rise;
  a.can_fall = moved.can_fall;
}

void ActiveSet::subtract(Pass pass, const Terms& terms) {
  for_each_sum(gram_, pass, terms, active_, &Active::row, pool_,
               [&](std::size_t i, double sum) { active_[i].residual -= sum; });
}

LocalState::LocalState(const Dual& dual, std::vector<double> beta, const Gram& gram,
                       ThreadPool& pool, Pass precision)
    : dual_(dual),
      gram_(gram),
      pool_(pool),
      precision_(precision),
      beta_(std::move(beta)),
      active_(gram, pool),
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
  Proposal proposal = active_.scan(count);
  proposal.active = active_.shrink(proposal.trim(shrinking));
  return proposal;
}

WorkingSet LocalState::make_working_set(std::span<const Index> variables) {
  WorkingSet set{.gram = &gram_, .residuals = active_.residuals(variables)};
  for (const Index variable : variables) {
    set.variables.push_back(dual_.variables[variable]);
    set.beta.push_back(beta_[variable]);
  }
  return set;
}

void LocalState::apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) {
  active_.subtract(pass, assign(variables, set.beta));
}

double LocalState::reconstruct_gradient() {
  const bool may_extrapolate = screening_ && gram_.is_quantised() && beta_ != point_.beta;
  extrapolated_ =
      may_extrapolate ? screening_->extrapolate(point_, beta_, allowed_error_) : std::nullopt;
  if (extrapolated_) {
    extrapolated_->complete = !pool_.monitor().abandoned();
    activate_all();
    return point().rounding + point().output_error;
  }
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
  point_.rounding = plan.rounding;
  if (screening_) {
    screening_->add_to_outputs(plan.terms, plan.from_zero, point_);
  } else {
    add_to_outputs(plan.terms, plan.from_zero);
  }
  activate_all();
  point_.complete = !pool_.monitor().abandoned();
  return plan.rounding;
}

Terms LocalState::assign(std::span<const Index> variables, std::span<const double> beta) {
  Terms changes;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Index variable = variables[i];
    if (beta[i] == beta_[variable]) continue;

    const double change = beta[i] - std::exchange(beta_[variable], beta[i]);
    changes.add(dual_.variables[variable].row, change);
    active_.update(activate(variable));
  }
  return changes;
}

void LocalState::add_to_outputs(const Terms& terms, bool from_zero) {
  if (from_zero) std::ranges::fill(point_.outputs, 0.0);
  for_each_sum(gram_, precision_, terms, dual_.variables, &Variable::row, pool_,
               [&](std::size_t i, double sum) { point_.outputs[i] += sum; });
}

void LocalState::reactivate() {
  point_.beta = beta_;
  activate_all();
}

void LocalState::activate_all() {
  std::vector<Active> all(beta_.size());
  for (Index i = 0; i < all.size(); ++i) all[i] = activate(i);
  active_.reset(std::move(all));
}

Active LocalState::activate(Index variable) const {
  const Variable& v = dual_.variables[variable];
  return {.residual = v.residual(point().outputs[variable]),
          .variable = variable,
          .row = v.row,
          .group = v.group,
          .can_rise = beta_[variable] < v.upper,
          .can_fall = v.lower < beta_[variable]};
}

}  // namespace karush
