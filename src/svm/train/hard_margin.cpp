#include "svm/train/hard_margin.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/require.h"
#include "certify/svm_certificate.h"
#include "solvers/decomposition/local_solve.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

/// Minimise ‖Σ β φ(x)‖², where the positive β sum to 1 and the negative ones to −1.
Dual nearest_points_dual(Dual dual) {
  for (Variable& variable : dual.variables) {
    variable.group = variable.target < 0 ? 1 : 0;
    variable.target = 0;
  }
  dual.require_opposite_sums(1);
  return dual;
}

DualPoint to_hard_margin(DualPoint point) {
  const double squared_distance = std::max(point.squared_norm(), point.rounding);
  if (point.complete && squared_distance > 1e-300) point.scale(2 / squared_distance);
  return point;
}

/// Whether the difference of the two means is orthogonal to every row, to within rounding. That is
/// far stricter than δ² ≈ 0, which loses half of δ's digits.
bool means_coincide(const DualPoint& point) {
  return std::ranges::all_of(
      point.outputs, [&](double output) { return std::abs(output) <= 128 * point.rounding; });
}

}  // namespace

std::vector<double> find_contradiction(const Dual& dual) {
  std::unordered_map<Index, std::size_t> first_at;
  for (std::size_t i = 0; i < dual.variables.size(); ++i) {
    const std::size_t first = first_at.try_emplace(dual.variables[i].row, i).first->second;
    if (dual.variables[first].target == dual.variables[i].target) continue;
    std::vector<double> witness(dual.variables.size());
    witness[first] = witness[i] = 1;
    return witness;
  }
  return {};
}

Solution solve_hard_margin(const Task& task, const Gram& gram, const SvmOptions& options,
                           DualPoint start, ThreadPool& pool) {
  Solution solution{.point = {}, .witness = find_contradiction(task.dual)};
  if (!solution.witness.empty()) return solution;
  // Such a kernel separates any distinct points, even if float64 cannot see it.
  const bool surely_separable =
      traits_of(options.kernel.type).is_strictly_definite && options.kernel.gamma != 0;
  // Users read a linear kernel's margin directly, and more digits cost little.
  const double aim =
      options.kernel.type == KernelType::linear ? std::min(options.tol, 1e-9) : options.tol;

  const Dual hulls = nearest_points_dual(task.dual);
  if (start.alpha_sum() > 0) start.scale(2 / start.alpha_sum());
  LocalSolve solve(hulls, gram, start, limits_of(options), pool);
  double tolerance = std::numeric_limits<double>::max();
  for (int attempt = 0; attempt < kMostTolerances; ++attempt) {
    solution.ending = solve.solve(tolerance);
    const DualPoint nearest = solve.point();
    if (nearest.complete && !surely_separable && means_coincide(nearest)) {
      solution.witness = nearest.beta;
      for (double& weight : solution.witness) weight = std::abs(weight);
      return solution;
    }
    const double squared_distance = nearest.squared_norm();
    require(!nearest.complete || squared_distance >= -128 * nearest.rounding,
            "the hard margin needs a kernel that is positive semi-definite, and on this data the "
            "{} kernel is not; use a finite C",
            to_string(options.kernel.type));

    solution.point = to_hard_margin(nearest);
    solution.biases = best_biases(task.dual, solution.point);
    const Status status =
        certify(task.dual, solution.point, solution.biases, aim, Status::not_optimal).status;
    if (status == Status::optimal || solution.ending != Status::optimal) break;
    // The two classes' violations add up, and then grow by 2/δ².
    tolerance =
        std::min(tolerance / 2, std::max(aim * squared_distance / 5, solve.violation() / 100));
  }
  solution.steps = solve.steps();
  return solution;
}

void refuse_inseparable(const Task& task, std::span<const double> witness, const Machine& machine,
                        const TrainingSet& set) {
  std::vector<double> weights(set.data.rows.rows());
  std::vector<Index> used;
  for (std::size_t i = 0; i < witness.size(); ++i) {
    weights[task.rows[i]] = witness[i];
    if (witness[i] > 0) used.push_back(task.rows[i]);
  }
  const std::string cause =
      used.size() == 2
          ? text("rows {} and {} (counting from 0) are one point with two labels", used[0], used[1])
          : text("their convex hulls meet, at a weighted mean of {} rows", used.size());
  // A label here may be an interface's code for a word, so the message names a row of each class.
  const auto [first, second] = std::minmax(set.members[machine.positive_class].front(),
                                           set.members[machine.negative_class].front());
  const std::string classes =
      set.classes.size() == 2
          ? "the two classes"
          : text("the classes of rows {} and {} (counting from 0)", first, second);
  throw NotSeparableError(text("{} are not separable: {}; use a finite C", classes, cause),
                          std::move(weights));
}

}  // namespace karush
