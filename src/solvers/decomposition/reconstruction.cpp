#include "solvers/decomposition/reconstruction.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace karush {
namespace {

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
