#include "certify/svm_certificate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "certify/conditions.h"

namespace karush {
namespace {

double bound_rounding(const Variable& variable) {
  const double range = variable.upper - variable.lower;
  return std::isfinite(range) ? kBoundRounding * range : 0;
}

/// Variables that can rise bound the bias from below, and those that can fall from above.
struct BiasInterval {
  double at_least = -kInfinity;
  double at_most = kInfinity;

  void add(const Variable& variable, double beta, double residual) {
    if (beta < variable.upper) at_least = std::max(at_least, residual);
    if (beta > variable.lower) at_most = std::min(at_most, residual);
  }

  [[nodiscard]] double middle() const {
    if (std::isfinite(at_least) && std::isfinite(at_most)) return at_least / 2 + at_most / 2;
    if (std::isfinite(at_least)) return at_least;
    return std::isfinite(at_most) ? at_most : 0;
  }

  [[nodiscard]] double violation(double bias) const {
    if (std::isnan(bias)) return kInfinity;
    return std::max({0.0, at_least - at_most, at_least - bias, bias - at_most});
  }
};

void keep_largest(double& worst, double value) { worst = std::max(worst, value); }

/// `excess` is the residual minus the bias. A bound that holds takes it up as its multiplier, and
/// a bound that does not has the multiplier 0.
void add_conditions(KktResiduals& residuals, const Variable& variable, double beta, double excess) {
  const double above_lower = beta - variable.lower;
  const double below_upper = variable.upper - beta;
  keep_largest(residuals.inequality_feasibility, -std::min(above_lower, below_upper));
  if (std::min(above_lower, below_upper) > bound_rounding(variable)) {
    keep_largest(residuals.stationarity, std::abs(excess));
    return;
  }
  const bool at_upper = below_upper < above_lower;
  keep_largest(residuals.multiplier_sign, at_upper ? -excess : excess);
  keep_largest(residuals.complementarity,
               std::abs(excess * (at_upper ? below_upper : above_lower)));
}

/// The mean residual of the group's variables that are strictly inside their bounds, if any.
std::optional<double> free_bias(const Dual& dual, const DualPoint& point, std::size_t group) {
  double mean = 0;
  double count = 0;
  for (std::size_t i = 0; i < dual.variables.size(); ++i) {
    const Variable& variable = dual.variables[i];
    const double beta = point.beta[i];
    if (beta != 0 && variable.group == group &&
        std::min(beta - variable.lower, variable.upper - beta) > bound_rounding(variable)) {
      mean += (variable.residual(point.outputs[i]) - mean) / ++count;
    }
  }
  return count > 0 ? std::optional(mean) : std::nullopt;
}

double middle_bias(const Dual& dual, const DualPoint& point, std::size_t group) {
  BiasInterval interval;
  for (std::size_t i = 0; i < dual.variables.size(); ++i) {
    const Variable& variable = dual.variables[i];
    if (variable.group != group) continue;
    interval.add(variable, point.beta[i], variable.residual(point.outputs[i]));
  }
  return interval.middle();
}

}  // namespace

PerGroup best_biases(const Dual& dual, const DualPoint& point) {
  PerGroup biases{};
  for (std::size_t group = 0; group < dual.groups; ++group) {
    const std::optional<double> bias = free_bias(dual, point, group);
    biases[group] = bias ? *bias : middle_bias(dual, point, group);
  }
  return biases;
}

std::optional<PerGroup> free_biases(const Dual& dual, const DualPoint& point) {
  PerGroup biases{};
  for (std::size_t group = 0; group < dual.groups; ++group) {
    const std::optional<double> bias = free_bias(dual, point, group);
    if (!bias) return std::nullopt;
    biases[group] = *bias;
  }
  return biases;
}

Certificate unchecked(Status status) {
  return {.status = status,
          .checked = false,
          .kkt_violation = kNaN,
          .primal_objective = kNaN,
          .dual_objective = kNaN,
          .duality_gap = kNaN,
          .residuals = {kNaN, kNaN, kNaN, kNaN, kNaN}};
}

Certificate certify(const Dual& dual, const DualPoint& point, const PerGroup& biases,
                    double tolerance, Status otherwise) {
  if (!point.complete) return unchecked(Status::cancelled);
  Certificate certificate;
  KktResiduals& residuals = certificate.residuals;
  std::array<BiasInterval, kMaxGroups> interval;
  PerGroup sums{};
  double alpha_sum = 0;
  double linear = 0;
  double overlap = 0;
  double slack_cost = 0;
  double hard_shortfall = 0;
  for (std::size_t i = 0; i < dual.variables.size(); ++i) {
    const Variable& variable = dual.variables[i];
    const double beta = point.beta[i];
    const double residual = variable.residual(point.outputs[i]);
    const double excess = residual - biases[variable.group];
    interval[variable.group].add(variable, beta, residual);
    add_conditions(residuals, variable, beta, excess);
    sums[variable.group] += beta;
    alpha_sum += std::abs(beta);
    linear += variable.target * beta;
    overlap += beta * point.outputs[i];
    // The primal's slack is |excess|, and its price is the bound on that side.
    const double price = excess > 0 ? variable.upper : variable.lower;
    if (std::isfinite(price)) {
      slack_cost += price * excess;
    } else {
      keep_largest(hard_shortfall, std::abs(excess));
    }
  }

  const double squared_norm = point.squared_norm();
  // A hard margin allows no slack: (w, b) becomes feasible when divided by the least margin.
  const double least_margin = 1 - hard_shortfall;
  certificate.primal_objective =
      least_margin > 0 ? squared_norm / 2 / (least_margin * least_margin) + slack_cost : kInfinity;
  for (std::size_t group = 0; group < dual.groups; ++group) {
    certificate.primal_objective += biases[group] * dual.sums[group];
    keep_largest(residuals.equality_feasibility, std::abs(sums[group] - dual.sums[group]));
    keep_largest(certificate.kkt_violation, interval[group].violation(biases[group]));
  }
  // ‖Σ βx‖² = 2 w·Σ βx − ‖w‖² + misfit, which is just ‖w‖² unless w stands apart from β.
  certificate.dual_objective = linear - (overlap - squared_norm / 2 + point.misfit / 2);
  certificate.duality_gap = certificate.primal_objective - certificate.dual_objective;

  const bool feasible = std::max(residuals.equality_feasibility,
                                 residuals.inequality_feasibility) <= kBoundRounding * alpha_sum;
  const bool within =
      certificate.kkt_violation + point.rounding + point.output_error <= tolerance &&
      point.misfit <= tolerance * std::abs(squared_norm) &&
      std::isfinite(certificate.dual_objective);
  certificate.status = feasible && within ? Status::optimal : otherwise;
  return certificate;
}

Status worse_of(Status first, Status second) {
  // `stationary` ranks just after `optimal`, and the others in their order.
  return std::max(first, second, [](Status a, Status b) {
    return std::pair(!is_solved(a), a) < std::pair(!is_solved(b), b);
  });
}

void withdraw_optimality(Certificate& certificate) {
  if (certificate.status == Status::optimal) certificate.status = Status::stationary;
  certificate.duality_gap = kNaN;
}

Certificate combine(std::span<const Certificate> parts) {
  Certificate all;
  const bool checked = std::ranges::all_of(parts, &Certificate::checked);
  if (!checked) all = unchecked(Status::optimal);
  for (const Certificate& part : parts) {
    all.status = worse_of(all.status, part.status);
    all.convex = all.convex && part.convex;
    all.iterations += part.iterations;
    if (!checked) continue;
    keep_largest(all.kkt_violation, part.kkt_violation);
    all.primal_objective += part.primal_objective;
    all.dual_objective += part.dual_objective;
    all.duality_gap += part.duality_gap;
    for (const auto& [name, member] : kKktConditions) {
      keep_largest(all.residuals.*member, part.residuals.*member);
    }
  }
  return all;
}

}  // namespace karush
