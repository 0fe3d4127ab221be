#include "solvers/decomposition/local_solve.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

namespace karush {

std::vector<double> make_feasible(const Dual& dual, std::vector<double> beta) {
  PerGroup missing = dual.sums;
  double alpha_sum = std::abs(dual.sums[0]);
  for (std::size_t i = 0; i < beta.size(); ++i) {
    const Variable& variable = dual.variables[i];
    beta[i] = std::clamp(beta[i], variable.lower, variable.upper);
    missing[variable.group] -= beta[i];
    alpha_sum += std::abs(beta[i]);
  }
  for (const bool only_free : {true, false}) {
    for (std::size_t i = 0; i < beta.size(); ++i) {
      const Variable& variable = dual.variables[i];
      if (std::abs(missing[variable.group]) <= 16 * kEpsilon<double> * alpha_sum) continue;
      if (only_free && (beta[i] == variable.lower || beta[i] == variable.upper)) continue;
      const double moved =
          std::clamp(beta[i] + missing[variable.group], variable.lower, variable.upper);
      missing[variable.group] -= moved - beta[i];
      beta[i] = moved;
    }
  }
  return beta;
}

MergedDual::MergedDual(const Dual& original)
    : original_(original),
      merged_{.variables = {}, .groups = original.groups, .sums = original.sums},
      merged_of_(original.variables.size()) {
  const auto kind = [&](Index i) {
    const Variable& v = original.variables[i];
    return std::tuple(v.row, v.lower < 0, v.group, v.target);
  };
  std::vector<Index> order = all_indices(original.variables.size());
  if (std::ranges::adjacent_find(order, std::greater_equal{}, kind) == order.end()) {
    merged_of_ = std::move(order);
    return;
  }
  merged_.variables.reserve(order.size());
  if (!std::ranges::is_sorted(order, {}, kind)) std::ranges::stable_sort(order, {}, kind);
  for (std::size_t k = 0; k < order.size(); ++k) {
    const Variable& variable = original.variables[order[k]];
    if (k > 0 && kind(order[k]) == kind(order[k - 1])) {
      merged_.variables.back().lower += variable.lower;
      merged_.variables.back().upper += variable.upper;
    } else {
      merged_.variables.push_back(variable);
    }
    merged_of_[order[k]] = static_cast<Index>(merged_.variables.size() - 1);
  }
}

DualPoint MergedDual::merge(const DualPoint& point) const {
  const std::vector<double> zeros(dual().variables.size());
  DualPoint merged{.beta = zeros, .outputs = zeros};
  // The sums run in the order that the boxes' did, so copies at their bounds add up to the bound.
  for (std::size_t i = 0; i < point.beta.size(); ++i) merged.beta[merged_of_[i]] += point.beta[i];
  for (std::size_t i = 0; i < point.outputs.size(); ++i) {
    merged.outputs[merged_of_[i]] = point.outputs[i];
  }
  return merged;
}

DualPoint MergedDual::split(DualPoint point) const {
  if (merged_.variables.empty()) return point;
  DualPoint whole{.beta = std::vector<double>(merged_of_.size()),
                  .outputs = std::vector<double>(merged_of_.size()),
                  .rounding = point.rounding,
                  .output_error = point.output_error,
                  .complete = point.complete};
  std::vector<double> left = point.beta;
  for (std::size_t i = 0; i < merged_of_.size(); ++i) {
    const Index m = merged_of_[i];
    const Variable& copy = original_.variables[i];
    const double total = point.beta[m];
    const bool full = total == dual().variables[m].lower || total == dual().variables[m].upper;
    const double share = full && total != 0 ? total * kInfinity : left[m];
    whole.beta[i] = std::clamp(share, copy.lower, copy.upper);
    whole.outputs[i] = point.outputs[m];
    left[m] -= whole.beta[i];
  }
  return whole;
}

}  // namespace karush
