#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/numbers.h"

namespace karush {

inline constexpr std::size_t kMaxGroups = 2;

/// One number for each equality.
using PerGroup = std::array<double, kMaxGroups>;

/// One unknown β = yα of the dual. One of its bounds is 0.
struct Variable {
  /// Its row of the Gram matrix that the dual is solved with. `Task` has its training row.
  Index row = 0;
  /// The equality it takes part in.
  std::uint8_t group = 0;
  double target = 0;
  double lower = 0;
  double upper = 0;

  /// The objective's slope along this variable, where f(row) = `output`.
  [[nodiscard]] double residual(double output) const { return target - output; }

  [[nodiscard]] constexpr bool is_free(double beta) const { return lower < beta && beta < upper; }

  /// β + `step`, which lands exactly on a bound that it reaches to within rounding.
  [[nodiscard]] constexpr double moved(double beta, double step) const {
    if (step == 0) return beta;
    const double bound = step > 0 ? upper : lower;
    const double rounding = 4 * kEpsilon<double> * (std::abs(beta) + std::abs(step));
    return std::abs(bound - beta) <= std::abs(step) + rounding ? bound : beta + step;
  }
};

/// The dual of every SVM, with the labels' signs folded into the unknowns:
///
///     maximise Σ targetᵢ βᵢ − ½ ΣΣ βᵢ βⱼ K(rowᵢ, rowⱼ)
///     subject to lowerᵢ ≤ βᵢ ≤ upperᵢ, and Σ βᵢ = sums[g] over each group g.
///
/// With f = Σ βⱼ K(rowⱼ, ·), the slope along βᵢ is the residual targetᵢ − f(rowᵢ):
/// LIBSVM's −yᵢ∇ᵢf. At the optimum each group has a bias that is at least the residual of every
/// variable that can rise (I_up), and at most that of every variable that can fall (I_low).
struct Dual {
  std::vector<Variable> variables;
  std::size_t groups = 1;
  PerGroup sums{};

  /// Two equalities: the first group sums to `sum`, and the second to −`sum`.
  void require_opposite_sums(double sum) {
    groups = 2;
    sums = {sum, -sum};
  }
};

/// Puts on its bound each β that is within this relative distance of it, as after scaling.
inline void snap_to_bounds(const Dual& dual, std::vector<double>& beta, double share = 1e-10) {
  for (std::size_t i = 0; i < beta.size(); ++i) {
    const double bound = beta[i] > 0 ? dual.variables[i].upper : dual.variables[i].lower;
    if (std::abs(beta[i] - bound) <= share * std::abs(beta[i])) beta[i] = bound;
  }
}

/// A point of the dual, with outputs that come from the data and β alone, in float64.
struct DualPoint {
  std::vector<double> beta{};
  /// f(rowᵢ), for each variable. One that is proved not to matter may be in float32 (`Screening`).
  std::vector<double> outputs{};
  /// An estimate of the rounding error in an output.
  double rounding = 0;
  /// A rigorous bound on what rough kernel values add to the difference of two outputs.
  double output_error = 0;
  /// False if computing the outputs was abandoned, and the outputs mean nothing.
  bool complete = true;
  /// Set if the outputs come from a w of their own and not from β: ‖w‖², and ‖w − Σ βx‖².
  std::optional<double> own_squared_norm{};
  double misfit = 0;

  void scale(double factor) {
    for (double& value : beta) value *= factor;
    for (double& output : outputs) output *= factor;
    rounding *= factor;
    output_error *= factor;
  }

  /// Σ α.
  [[nodiscard]] double alpha_sum() const {
    double sum = 0;
    for (const double value : beta) sum += std::abs(value);
    return sum;
  }

  /// ‖w‖² = ΣΣ βᵢ βⱼ Kᵢⱼ.
  [[nodiscard]] double squared_norm() const {
    return own_squared_norm.value_or(
        std::inner_product(beta.begin(), beta.end(), outputs.begin(), 0.0));
  }
};

}  // namespace karush
