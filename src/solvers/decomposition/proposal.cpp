#include "solvers/decomposition/proposal.h"

#include <functional>

namespace karush {
namespace {

/// How far a variable's residual must be from the worst of its set to be shrunk, in units of the
/// violation. At 1 it is in no violating pair, but too many such variables violate again later.
constexpr double kShrinkingDistance = 1.5;

template <class Order>
void merge_lists(std::vector<Candidate>& list, std::vector<Candidate>& later, Index first,
                 std::size_t count, Order order) {
  for (Candidate& candidate : later) candidate.variable += first;
  list.insert(list.end(), later.begin(), later.end());
  std::ranges::stable_sort(list, order, &Candidate::residual);
  list.resize(std::min(list.size(), count));
}

}  // namespace

void Proposal::merge(Proposal later, Index first, std::size_t count) {
  for (std::size_t g = 0; g < kMaxGroups; ++g) {
    merge_lists(groups[g].up, later.groups[g].up, first, count, std::greater{});
    merge_lists(groups[g].low, later.groups[g].low, first, count, std::less{});
  }
  active += later.active;
  free += later.free;
}

Cutoffs Proposal::trim(bool shrinking) {
  // The groups disturb each other, so the worse one's violation sets the distance for both.
  const double distance = shrinking ? kShrinkingDistance * violation() : kInfinity;
  Cutoffs cutoffs;
  for (std::size_t g = 0; g < kMaxGroups; ++g) {
    auto& [up, low] = groups[g];
    if (!up.empty()) cutoffs.rise_floor[g] = up[0].residual - distance;
    if (!low.empty()) cutoffs.fall_ceiling[g] = low[0].residual + distance;
    std::erase_if(up, [&](Candidate c) { return c.residual < cutoffs.rise_floor[g]; });
    std::erase_if(low, [&](Candidate c) { return c.residual > cutoffs.fall_ceiling[g]; });
  }
  return cutoffs;
}

}  // namespace karush
