#include "solvers/decomposition/feasible.h"

#include <algorithm>
#include <cmath>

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

}  // namespace karush
