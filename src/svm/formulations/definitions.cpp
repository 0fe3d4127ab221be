// Every formulation, defined once. The duals are those of Chang and Lin, "LIBSVM" (2011), section
// 2, with each row's bound multiplied by its weight.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "data/column_table.h"
#include "data/statistics.h"
#include "problem/dual.h"
#include "svm/formulations/formulation.h"

namespace karush {
namespace {

// Which rows a one-class model leaves outside.
//
// At the optimum, the rows with 0 < α < 1 all lie exactly on the boundary. A gross outlier is one
// of them, as its own term α·K(x, x) holds it there, and it needs the largest α of all to do so.
// The tolerance leaves room to move such rows just outside, and to keep the others just inside.

/// Sums of weights that differ by less than this share count as equal.
constexpr double kWeightRounding = 1e-9;

/// The dual in which some rows on the boundary aim at `depth` outside it: those with the largest α
/// for their weight, until ν of all the weight is outside. Empty if there is room for none.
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
  std::vector<Index> order = indices_where(points.size(), [&](Index p) { return alphas[p] != 0; });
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

/// The bias that leaves as near to ν of the weight outside as optimality allows, and never more.
/// Rounding cannot move a row that is inside across it. It adds at most `allowance` to the
/// violation.
double boundary_bias(const Dual& dual, const DualPoint& point, double bias, double allowance) {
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
  return -level + std::clamp(allowance / 4, 0.0, 1e-6 * dual.sums[0]);
}

double total_weight(const TrainingSet& set, std::span<const Index> rows) {
  double total = 0;
  for (const Index row : rows) total += set.weight(row);
  return total;
}

/// Each row has one variable that raises the function to y − ε, and one, of `lowering_group`, that
/// lowers it to y + ε. Both have 0 ≤ α ≤ C.
Task regression_task(const TrainingSet& set, double cost, double epsilon,
                     std::uint8_t lowering_group) {
  // The unit is the size of the differences between the targets, or 1 if there are none.
  // Differences well below ε mean nothing to a regression, however close its targets are.
  const double width = usual_range(values_at(set.data.labels, set.members[0])).width();
  Task task;
  task.unit = std::max(width > 0 ? width : 1, epsilon);
  for (const Index row : set.members[0]) {
    const double y = set.data.labels[row];
    task.add(row, {.target = y - epsilon}, cost * set.weight(row));
    task.add(row, {.group = lowering_group, .target = y + epsilon}, -cost * set.weight(row));
  }
  return task;
}

/// Symmetries in discrete data can put a row exactly on the boundary, where rounding would choose
/// its label, and each copy of the model might choose another. Returns what to add to the bias to
/// settle that.
double tie_break(const DualPoint& point, double bias, double allowance) {
  const double rounding = 16 * point.rounding;
  const auto is_tied = [&](double output) { return std::abs(output + bias) < rounding; };
  return 8 * rounding < allowance && std::ranges::any_of(point.outputs, is_tied) ? 2 * rounding : 0;
}

/// Targets y, 0 ≤ α ≤ C, and Σ yα = 0.
struct CSvc : FormulationDefinition {
  using FormulationDefinition::FormulationDefinition;

  [[nodiscard]] Task task(const Machine& machine, const TrainingSet& set,
                          const SvmOptions& options) const override {
    const std::vector<Index> rows = rows_of(machine, set);
    Task task;
    task.rows.reserve(rows.size());
    task.dual.variables.reserve(rows.size());
    for (const Index row : rows) {
      const double y = sign_of(row, machine, set);
      task.add(row, {.target = y}, y * set.weight(row) * options.C);
    }
    return task;
  }

  void adjust(PerGroup& biases, const Dual& /*dual*/, const DualPoint& point,
              double allowance) const override {
    biases[0] += tie_break(point, biases[0], allowance);
  }
};

/// Targets 0, 0 ≤ α ≤ 1, and each class's α sum to ν/2 of the whole weight. The two multipliers
/// are b − ρ and b + ρ, and the decision function is divided by the margin ρ.
struct NuSvc : FormulationDefinition {
  using FormulationDefinition::FormulationDefinition;

  [[nodiscard]] Task task(const Machine& machine, const TrainingSet& set,
                          const SvmOptions& options) const override {
    Task task;
    for (const Index row : rows_of(machine, set)) {
      const double y = sign_of(row, machine, set);
      task.add(row, {.group = y < 0}, y * set.weight(row));
    }
    const auto [first, second] = std::minmax(machine.negative_class, machine.positive_class);
    const double lighter =
        std::min(total_weight(set, set.members[first]), total_weight(set, set.members[second]));
    const double whole = total_weight(set, task.rows);
    require(
        options.nu * whole / 2 <= lighter * (1 + 1e-12),
        "the specified nu is infeasible: for classes {} and {}{} it can be at most {:.6g}, not {}",
        set.classes[first], set.classes[second], set.of_target, 2 * lighter / whole, options.nu);
    task.dual.require_opposite_sums(std::min(options.nu * whole / 2, lighter));
    return task;
  }

  [[nodiscard]] Levels levels(const PerGroup& biases,
                              const SvmOptions& /*options*/) const override {
    return {.bias = biases[0] / 2 + biases[1] / 2, .scale = biases[1] / 2 - biases[0] / 2};
  }

  [[nodiscard]] PerGroup biases(const Levels& levels) const override {
    return {levels.bias - levels.scale, levels.bias + levels.scale};
  }

  void adjust(PerGroup& biases, const Dual& /*dual*/, const DualPoint& point,
              double allowance) const override {
    const double shift = tie_break(point, biases[0] / 2 + biases[1] / 2, allowance);
    for (double& bias : biases) bias += shift;
  }

  /// The coefficients are β/ρ, and Σα is known.
  double restore(std::vector<double>& beta, const Dual& dual) const override {
    double sum = 0;
    for (const double coefficient : beta) sum += std::abs(coefficient);
    if (sum == 0) return 1;
    const double margin = 2 * dual.sums[0] / sum;
    for (double& coefficient : beta) coefficient *= margin;
    snap_to_bounds(dual, beta);
    return margin;
  }
};

/// One equality, whose multiplier is b.
struct EpsilonSvr : FormulationDefinition {
  using FormulationDefinition::FormulationDefinition;

  [[nodiscard]] Task task(const Machine& /*machine*/, const TrainingSet& set,
                          const SvmOptions& options) const override {
    return regression_task(set, options.C, options.epsilon, 0);
  }
};

/// `EpsilonSvr` without ε. The α of each kind sum to Cν/2 of the whole weight, and the two
/// multipliers are b + ε and b − ε.
struct NuSvr : FormulationDefinition {
  using FormulationDefinition::FormulationDefinition;

  [[nodiscard]] Task task(const Machine& /*machine*/, const TrainingSet& set,
                          const SvmOptions& options) const override {
    Task task = regression_task(set, options.C, 0, 1);
    task.dual.require_opposite_sums(options.C * options.nu * total_weight(set, set.members[0]) / 2);
    return task;
  }

  [[nodiscard]] Levels levels(const PerGroup& biases,
                              const SvmOptions& /*options*/) const override {
    return {.bias = biases[0] / 2 + biases[1] / 2, .epsilon = biases[0] / 2 - biases[1] / 2};
  }

  [[nodiscard]] PerGroup biases(const Levels& levels) const override {
    return {levels.bias + levels.epsilon, levels.bias - levels.epsilon};
  }

  /// When the tube has no width, a row's two variables may both be non-zero, and a coefficient
  /// shows only their sum. Any such pairs that satisfy the equalities are equally good.
  double restore(std::vector<double>& beta, const Dual& dual) const override {
    double missing = dual.sums[0];
    for (std::size_t i = 0; i < beta.size(); i += 2) missing -= beta[i];
    for (std::size_t i = 0; i < beta.size() && missing > 1e-10 * dual.sums[0]; i += 2) {
      const double bound = dual.variables[i].upper;
      const double added = std::clamp(bound - (beta[i] - beta[i + 1]), 0.0, missing);
      beta[i] = std::min(beta[i] + added, bound);
      beta[i + 1] = std::max(beta[i + 1] - added, -bound);
      missing -= added;
    }
    return 1;
  }
};

/// Targets 0, 0 ≤ α ≤ 1, and the α sum to ν of the whole weight.
struct OneClass : FormulationDefinition {
  using FormulationDefinition::FormulationDefinition;

  [[nodiscard]] Task task(const Machine& /*machine*/, const TrainingSet& set,
                          const SvmOptions& options) const override {
    Task task;
    for (const Index row : set.members[0]) task.add(row, {}, set.weight(row));
    task.unit = task.dual.sums[0] = options.nu * total_weight(set, set.members[0]);
    return task;
  }

  [[nodiscard]] std::optional<Dual> tilt(const Dual& dual, std::span<const double> beta,
                                         double depth) const override {
    return with_outliers_outside(dual, beta, depth);
  }

  void adjust(PerGroup& biases, const Dual& dual, const DualPoint& point,
              double allowance) const override {
    biases[0] = boundary_bias(dual, point, biases[0], allowance);
  }
};

constinit const CSvc kSvc(
    {.name = "svc", .purpose = Purpose::classification, .has_C = true, .has_hard_margin = true});
constinit const NuSvc kNuSvc({.name = "nu_svc",
                              .purpose = Purpose::classification,
                              .has_nu = true});
constinit const EpsilonSvr kSvr(
    {.name = "svr", .purpose = Purpose::regression, .has_C = true, .has_epsilon = true});
constinit const NuSvr kNuSvr(
    {.name = "nu_svr", .purpose = Purpose::regression, .has_C = true, .has_nu = true});
constinit const OneClass kOneClass({.name = "one_class",
                                    .purpose = Purpose::novelty,
                                    .has_nu = true});
constinit const CSvc kLinearSvc(
    {.name = "linear_svc", .purpose = Purpose::classification, .has_C = true, .is_linear = true});
constinit const EpsilonSvr kLinearSvr({.name = "linear_svr",
                                       .purpose = Purpose::regression,
                                       .has_C = true,
                                       .has_epsilon = true,
                                       .is_linear = true});

/// Null for a number past the last enumerator.
const FormulationDefinition* find_definition(Formulation formulation) {
  switch (formulation) {
    case Formulation::svc:
      return &kSvc;
    case Formulation::nu_svc:
      return &kNuSvc;
    case Formulation::svr:
      return &kSvr;
    case Formulation::nu_svr:
      return &kNuSvr;
    case Formulation::one_class:
      return &kOneClass;
    case Formulation::linear_svc:
      return &kLinearSvc;
    case Formulation::linear_svr:
      return &kLinearSvr;
  }
  return nullptr;
}

}  // namespace

const FormulationDefinition& definition_of(Formulation formulation) {
  const FormulationDefinition* definition = find_definition(formulation);
  if (definition == nullptr) refuse("the formulation is not one of `Formulation`");
  return *definition;
}

std::string_view to_string(Formulation formulation) {
  const FormulationDefinition* definition = find_definition(formulation);
  return definition != nullptr ? definition->traits.name : "";
}

Formulation parse_formulation(std::string_view name) {
  return parse_enum<Formulation>("formulation", names_of<Formulation>(), name);
}

}  // namespace karush
