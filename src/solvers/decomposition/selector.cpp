#include "solvers/decomposition/selector.h"

#include <algorithm>
#include <cmath>

#include "base/radix_sort.h"
#include "data/column_table.h"

namespace karush {
namespace {

/// The share of a working set kept for the last one's free variables. At 0, rounds would zigzag.
constexpr double kKeptShare = 0.5;
/// The very worst violators tend to be alike, so that a few steps satisfy them all. New variables
/// are therefore drawn evenly from those within this share of the violation from the worst.
constexpr double kReach = 0.35;
/// The most candidates that are proposed for each member of the set.
constexpr std::size_t kMostChoice = 8;

}  // namespace

Selector::Selector(DualState& state, std::size_t groups, std::size_t largest, bool shrinking)
    : state_(state), groups_(groups), largest_(largest), shrinking_(shrinking) {}

const Proposal& Selector::propose() {
  const std::size_t per_list = size() / (2 * groups_);
  std::size_t wanted = per_list;
  for (const auto list : lists()) wanted = std::max(wanted, 2 * count_within_reach(list));
  proposal_ = state_.propose(std::min(wanted, kMostChoice * per_list), shrinking_);
  return proposal_;
}

/// The free variables, plus about 3√active new ones, as a round costs more with more active.
std::size_t Selector::size() const {
  const auto newcomers = static_cast<std::size_t>(3 * std::sqrt(proposal_.active));
  const std::size_t wanted = proposal_.free + std::clamp<std::size_t>(newcomers, 128, 1024);
  // Where kernel values are cheap, the time goes to the steps, and each one scans the whole set.
  const std::size_t quarters = state_.work_per_value() < 13 ? 2 : 3;
  return std::min(round_up(wanted, 64), largest_ * quarters / 4);
}

std::vector<std::span<const Candidate>> Selector::lists() const {
  std::vector<std::span<const Candidate>> lists;
  for (std::size_t g = 0; g < groups_; ++g) {
    lists.emplace_back(proposal_.groups[g].up);
    lists.emplace_back(proposal_.groups[g].low);
  }
  return lists;
}

std::size_t Selector::count_within_reach(std::span<const Candidate> list) const {
  const double reach = kReach * proposal_.violation();
  return std::ranges::count_if(list, [&](const Candidate& candidate) {
    return std::abs(candidate.residual - list[0].residual) < reach;
  });
}

std::vector<Index> Selector::choose() const {
  if (all_fit()) return state_.active_variables();
  const std::size_t room = size();
  std::vector<Index> chosen;
  ColumnTable taken(2 * room);
  const auto take = [&](Index variable) {
    if (chosen.size() < room && taken.add(variable) == chosen.size()) chosen.push_back(variable);
  };
  const auto most_kept = static_cast<std::size_t>(kKeptShare * static_cast<double>(room));
  for (std::size_t i = 0; i < std::min(kept_.size(), most_kept); ++i) take(kept_[i]);

  // The lists take turns, and each spreads its draws over its candidates within `kReach`.
  const auto candidates = lists();
  const std::size_t draws = divide_up(room - chosen.size(), candidates.size());
  std::vector<std::size_t> ranges(candidates.size());
  std::ranges::transform(candidates, ranges.begin(),
                         [&](auto list) { return std::max(draws, count_within_reach(list)); });
  for (std::size_t turn = 0; turn < room && chosen.size() < room; ++turn) {
    for (std::size_t l = 0; l < candidates.size(); ++l) {
      const std::size_t rank = turn * ranges[l] / draws;
      if (rank < candidates[l].size()) take(candidates[l][rank].variable);
    }
  }
  for (const Index variable : kept_) take(variable);
  radix_sort(chosen, std::ranges::max(chosen), std::identity{});
  return chosen;
}

void Selector::remember_free(std::span<const Index> chosen, const WorkingSet& set) {
  std::vector<bool> old(chosen.size());
  std::vector<Index> still_free;
  const ColumnTable positions(chosen);
  for (const Index variable : kept_) {
    const Index position = positions.find(variable);
    if (position == kNoIndex) continue;
    old[position] = true;
    if (set.is_free(position)) still_free.push_back(variable);
  }
  kept_.clear();
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!old[i] && set.is_free(i)) kept_.push_back(chosen[i]);
  }
  kept_.insert(kept_.end(), still_free.begin(), still_free.end());
}

}  // namespace karush
