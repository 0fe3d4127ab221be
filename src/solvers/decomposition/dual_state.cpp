#include "solvers/decomposition/dual_state.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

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

/// With s = `magnitude`, each term's error is ε·sᵢ·sⱼ·βⱼ, and these add like a random walk. The
/// partial sums add up to ε·Σ sᵢ·sⱼ·|βⱼ| more. Both matter most at the support vectors.
double rounding_of(std::span<const Reconstruction::Entry> entries) {
  double largest = 0;
  double largest_target = 0;
  double squares = 0;
  double sum = 0;
  for (const Reconstruction::Entry& entry : entries) {
    if (entry.beta == 0) continue;
    largest = std::max(largest, entry.magnitude);
    largest_target = std::max(largest_target, std::abs(entry.target));
    squares += (entry.beta * entry.magnitude) * (entry.beta * entry.magnitude);
    sum += std::abs(entry.beta) * entry.magnitude;
  }
  return kEpsilon<double> * (largest * (std::sqrt(squares) + sum) + 2 * largest_target);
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

double rounding_of(const Dual& dual, std::span<const double> beta, const Gram& gram) {
  std::vector<Reconstruction::Entry> entries(beta.size());
  for (std::size_t i = 0; i < beta.size(); ++i) {
    const Variable& variable = dual.variables[i];
    entries[i] = {variable.row, beta[i], 0, variable.target, gram.magnitude(variable.row)};
  }
  return rounding_of(entries);
}

Reconstruction::Plan Reconstruction::plan(std::span<const Entry> entries) {
  Terms changes;
  Terms whole;
  double alpha_sum = 0;
  for (const Entry& entry : entries) {
    const double change = entry.beta - entry.previous;
    if (change != 0) changes.add(entry.row, change);
    if (entry.beta != 0) whole.add(entry.row, entry.beta);
    summed_ += std::abs(change);
    alpha_sum += std::abs(entry.beta);
  }
  // Adding the changes is cheaper than starting again, until their rounding would show.
  const bool from_zero = changes.rows.size() >= whole.rows.size() || summed_ > 4 * alpha_sum;
  if (from_zero) summed_ = alpha_sum;
  return {.terms = std::move(from_zero ? whole : changes),
          .from_zero = from_zero,
          .rounding = rounding_of(entries)};
}

}  // namespace karush
