#include "solvers/decomposition/screening.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/numbers.h"
#include "certify/svm_certificate.h"
#include "solvers/decomposition/dual_state.h"

namespace karush {
namespace {

/// With fewer multiply-adds than this at stake, the bound would cost too much.
constexpr double kLeastScreenedWork = 3e7;
constexpr std::size_t kFewestScreenedTerms = 64;
/// What a kernel value costs beyond its product.
constexpr double kFunctionWork = 20;
/// No rounding error is taken to be more than this many times its estimate.
constexpr double kRoundingMargin = 1000;

/// At least ‖w‖ for w = Σ δᵢφᵢ, from its rough values fᵢ. As ‖w‖² = Σ δᵢ w·φᵢ ≤ Σ δᵢfᵢ +
/// Σ |δᵢ|·(errorᵢ + distanceᵢ·‖w‖) = b + a·‖w‖, it is at most a + √b.
double norm_bound(std::span<const double> delta, const BoundedSums& sums) {
  double a = 0;
  double b = 0;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    if (delta[i] == 0) continue;
    a += std::abs(delta[i]) * sums.distances[i];
    b += delta[i] * sums.values[i] + std::abs(delta[i]) * sums.errors[i];
  }
  return a + std::sqrt(std::abs(b));
}

}  // namespace

void Screening::add_to_outputs(const Terms& terms, bool from_zero, DualPoint& point) {
  const double norm_before = from_zero ? 0 : norm_;
  if (from_zero) {
    std::ranges::fill(point.outputs, 0.0);
    std::ranges::fill(errors_, 0.0);
    norm_ = 0;
  }
  if (terms.rows.empty()) return;
  const double work =
      static_cast<double>(terms.rows.size() * (errors_.size() - terms.rows.size())) *
      (gram_.work_per_value() + kFunctionWork);
  const bool may_start =
      from_zero && terms.rows.size() >= kFewestScreenedTerms && work >= kLeastScreenedWork;
  std::vector<Index> exact;
  std::vector<Index> screened;
  std::vector<Index> moved;
  for (Index i = 0; i < errors_.size(); ++i) {
    if (errors_[i] > 0) {
      (point.beta[i] == 0 ? screened : moved).push_back(i);
    } else {
      (may_start && is_row_at_zero(i, point.beta) ? screened : exact).push_back(i);
    }
  }
  add_exactly(terms, exact, point);
  recompute(moved, point);
  norm_ = std::sqrt(std::abs(point.squared_norm()) +
                    kRoundingMargin * point.rounding * point.alpha_sum());
  if (screened.empty()) return;
  const std::optional<PerGroup> biases = free_biases(dual_, point);
  const bool screens =
      biases && (!from_zero || gram_.is_quantised() || would_pay(terms, screened, *biases, point));
  recompute(screens ? screen(terms, norm_before + norm_, screened, *biases, point) : screened,
            point);
}

std::optional<DualPoint> Screening::extrapolate(DualPoint& known, std::span<const double> beta,
                                                double allowance) {
  std::vector<double> delta(beta.size());
  std::ranges::transform(beta, known.beta, delta.begin(), std::minus{});
  // After a larger change, a whole float64 pass costs little more, and leaves a better known point.
  constexpr double kLargestChange = 0.01;
  if (!(DualPoint{.beta = delta}.alpha_sum() < kLargestChange * known.alpha_sum()))
    return std::nullopt;
  const std::vector<Index> all = all_indices(beta.size());
  const Terms terms = terms_of(dual_, delta);
  BoundedSums change = bounded_sums(terms, all);
  const double norm = norm_bound(delta, change);
  DualPoint point{.beta = {beta.begin(), beta.end()},
                  .outputs = known.outputs,
                  .rounding = known.rounding + rounding_of(dual_, delta, gram_)};
  for (const Index i : all) {
    point.outputs[i] += change.values[i];
    change.errors[i] += norm * change.distances[i];
  }
  const auto is_close = [&](Index i) { return 2 * change.errors[i] <= allowance; };

  // Gives the variables that matter an exact start, and an exact change unless theirs is close.
  const auto settle = [&](const auto& matters) {
    std::vector<Index> chosen;
    std::ranges::copy_if(all, std::back_inserter(chosen), matters);
    std::vector<Index> rough = chosen;
    std::erase_if(rough, [&](Index i) { return errors_[i] == 0; });
    recompute(rough, known);
    for (const Index i : chosen) {
      point.outputs[i] = known.outputs[i] + (is_close(i) ? change.values[i] : 0);
      if (is_close(i)) point.output_error = std::max(point.output_error, 2 * change.errors[i]);
    }
    std::erase_if(chosen, is_close);
    add_exactly(terms, chosen, point);
  };
  settle([&](Index i) { return beta[i] != 0; });
  const std::optional<PerGroup> biases = free_biases(dual_, point);
  settle([&](Index i) {
    return beta[i] == 0 &&
           !(biases && is_beyond_margin(i, point, *biases, errors_[i] + change.errors[i]));
  });
  return point;
}

bool Screening::is_beyond_margin(Index variable, const DualPoint& point, const PerGroup& biases,
                                 double error) const {
  const Variable& v = dual_.variables[variable];
  const double excess = v.residual(point.outputs[variable]) - biases[v.group];
  return point.beta[variable] == 0 && (v.upper > 0 ? -excess : excess) > error;
}

/// A regression's two variables of one row are neighbours, and share their output.
bool Screening::is_row_at_zero(Index variable, std::span<const double> beta) const {
  const auto is_moved_twin = [&](Index other) {
    return other < beta.size() && beta[other] != 0 &&
           dual_.variables[other].row == dual_.variables[variable].row;
  };
  return beta[variable] == 0 && !is_moved_twin(variable - 1) && !is_moved_twin(variable + 1);
}

void Screening::add_exactly(const Terms& terms, std::span<const Index> variables,
                            DualPoint& point) {
  const auto row_of = [&](Index i) { return dual_.variables[i].row; };
  for_each_sum(gram_, Pass::reconstruction, terms, variables, row_of, pool_,
               [&](std::size_t k, double sum) { point.outputs[variables[k]] += sum; });
}

void Screening::recompute(std::span<const Index> variables, DualPoint& point) {
  if (variables.empty()) return;
  for (const Index i : variables) point.outputs[i] = errors_[i] = 0;
  add_exactly(terms_of(dual_, point.beta), variables, point);
}

BoundedSums Screening::bounded_sums(const Terms& terms, std::span<const Index> variables) const {
  std::vector<Index> rows;
  std::vector<Index> positions;
  for (const Index i : variables) {
    const Index row = dual_.variables[i].row;
    if (rows.empty() || rows.back() != row) rows.push_back(row);
    positions.push_back(static_cast<Index>(rows.size() - 1));
  }
  BoundedSums sums = gram_.bounded_sums(terms, rows, pool_);
  for (std::vector<double>* part : {&sums.values, &sums.errors, &sums.distances}) {
    part->resize(variables.size());
    for (std::size_t k = variables.size(); k-- > 0;) (*part)[k] = (*part)[positions[k]];
  }
  return sums;
}

std::vector<Index> Screening::screen(const Terms& terms, double norm,
                                     std::span<const Index> variables, const PerGroup& biases,
                                     DualPoint& point) {
  // Later steps move the outputs a little, and a few rows cost far more on their own.
  constexpr double kRoom = 1.15;
  const BoundedSums sums = bounded_sums(terms, variables);
  std::vector<Index> undecided;
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const Index i = variables[k];
    point.outputs[i] += sums.values[k];
    errors_[i] += sums.errors[k] + norm * sums.distances[k];
    if (!is_beyond_margin(i, point, biases, kRoom * errors_[i])) undecided.push_back(i);
  }
  return undecided;
}

/// A float32 sum costs half a float64 one, and an undecided row costs both. Requires outputs of 0.
bool Screening::would_pay(const Terms& terms, std::span<const Index> variables,
                          const PerGroup& biases, DualPoint& point) {
  const std::vector<Index> sample = evenly_spaced(variables, 96);
  const std::size_t undecided = screen(terms, norm_, sample, biases, point).size();
  for (const Index i : sample) point.outputs[i] = errors_[i] = 0;
  return 3 * undecided < sample.size();
}

}  // namespace karush
