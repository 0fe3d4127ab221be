#include "solvers/decomposition/reconstruction.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace karush {
namespace {

/// Errors of ε·sᵢ·sⱼ·βⱼ add up like a random walk. They matter most at the support vectors.
double rounding_of(std::span<const Ledger::Entry> entries) {
  double largest = 0;
  double largest_target = 0;
  double squares = 0;
  for (const Ledger::Entry& entry : entries) {
    if (entry.beta == 0) continue;
    largest = std::max(largest, entry.magnitude);
    largest_target = std::max(largest_target, std::abs(entry.target));
    squares += (entry.beta * entry.magnitude) * (entry.beta * entry.magnitude);
  }
  return 2 * kEpsilon<double> * (largest * std::sqrt(squares) + largest_target);
}

}  // namespace

Ledger::Bill Ledger::settle(std::span<const Entry> entries) {
  Terms changes;
  Terms whole;
  double mass = 0;
  for (const Entry& entry : entries) {
    const double change = entry.beta - entry.counted;
    if (change != 0) changes.add(entry.row, change);
    if (entry.beta != 0) whole.add(entry.row, entry.beta);
    mass_ += std::abs(change);
    mass += std::abs(entry.beta);
  }
  // Adding the changes is cheaper than starting again, until their rounding would show.
  const bool afresh = changes.rows.size() >= whole.rows.size() || mass_ > 4 * mass;
  if (afresh) mass_ = mass;
  return {.terms = std::move(afresh ? whole : changes),
          .afresh = afresh,
          .rounding = rounding_of(entries)};
}

}  // namespace karush
