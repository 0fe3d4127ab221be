#include "svm/formulations/boundary.h"

#include <algorithm>
#include <vector>

#include "data/column_table.h"

namespace karush {
namespace {

/// Sums of weights that differ by less than this share count as equal.
constexpr double kWeightRounding = 1e-9;

}  // namespace

std::optional<Dual> with_outliers_outside(const Dual& dual, std::span<const double> beta,
                                          double depth) {
  // A row's copies are one point, with the sums of their α and of their weights.
  ColumnTable points(dual.variables.size());
  std::vector<double> alphas(dual.variables.size());
  std::vector<double> weights(alphas.size());
  for (std::size_t i = 0; i < beta.size(); ++i) {
    const Index point = points.add(dual.variables[i].row);
    alphas[point] += beta[i];
    weights[point] += dual.variables[i].upper;
  }
  std::vector<Index> order = all_indices(points.size());
  std::erase_if(order, [&](Index p) { return alphas[p] == 0; });
  std::ranges::stable_sort(order, std::greater{}, [&](Index p) { return alphas[p] / weights[p]; });

  // The points at their bound come first, and are outside as they stand.
  std::vector<bool> is_outside(points.size());
  bool moves_any = false;
  double room = (1 + kWeightRounding) * dual.sums[0];
  for (const Index p : order) {
    room -= weights[p];
    if (room < 0) break;
    is_outside[p] = true;
    moves_any |= alphas[p] < weights[p];
  }
  if (!moves_any) return std::nullopt;
  Dual tilted = dual;
  for (Variable& variable : tilted.variables) {
    if (is_outside[points.find(variable.row)]) variable.target -= depth;
  }
  return tilted;
}

double boundary_bias(const Dual& dual, const DualPoint& point, double bias, double leeway) {
  // A row is inside if its output is above the level, which is −bias.
  double level = -bias;
  for (std::size_t i = 0; i < point.beta.size(); ++i) {
    if (point.beta[i] > 0) level = std::max(level, point.outputs[i]);
  }
  std::vector<Index> below = all_indices(point.outputs.size());
  std::erase_if(below, [&](Index i) { return point.outputs[i] > level; });
  std::ranges::sort(below, {}, [&](Index i) { return point.outputs[i]; });
  double room = (1 + kWeightRounding) * dual.sums[0];
  for (const Index i : below) {
    room -= dual.variables[i].upper;
    if (room < 0) level = std::min(level, point.outputs[i]);
  }
  // An output is at most Σα times the kernel's values, which float32 rows move by about 1e-7.
  return -level + std::clamp(leeway / 4, 0.0, 1e-6 * dual.sums[0]);
}

}  // namespace karush
