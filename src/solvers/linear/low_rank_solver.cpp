#include "solvers/linear/low_rank_solver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/decomposition/merged_dual.h"
#include "solvers/linear/low_rank_interior_point.h"
#include "solvers/linear/outer_products.h"

namespace karush {

std::int64_t solve_low_rank(
    const Dual& dual, const MatrixView& rows, std::int64_t max_steps, ThreadPool& pool,
    const std::function<bool(std::vector<double> beta, const Eigen::VectorXd& w)>& accept) {
  constexpr std::int64_t kMostSteps = 200;
  constexpr int kMostOffers = 30;
  constexpr double kGapToPolish = 1e-7;
  // The variables of a fold's held-out rows have no interior.
  const auto is_fixed = [](const Variable& variable) { return variable.lower == variable.upper; };
  Dual movable = dual;
  std::erase_if(movable.variables, is_fixed);
  const MergedDual merged(movable);
  const RowProducts data(rows, pool);
  LowRankInteriorPoint method(merged.dual(), data, pool);

  Monitor& monitor = pool.monitor();
  int offers = 0;
  for (std::int64_t steps = 1;; ++steps) {
    const bool moved = method.step();
    monitor.record(1, method.relative_gap(), kGapToPolish);
    monitor.poll();
    const bool last = !moved || steps >= std::min(max_steps, kMostSteps) || monitor.stopped();
    if (!last && method.relative_gap() > kGapToPolish) continue;

    const auto [w, values] = method.polish();
    const DualPoint split = merged.split({.beta = values, .outputs = values});
    std::vector<double> beta;
    beta.reserve(dual.variables.size());
    auto next = split.beta.begin();
    for (const Variable& variable : dual.variables)
      beta.push_back(is_fixed(variable) ? 0 : *next++);
    if (accept(std::move(beta), w) || last || ++offers == kMostOffers) return steps;
  }
}

std::int64_t steps_worth_low_rank_solve(std::size_t variables, std::size_t columns,
                                        double entries) {
  constexpr double kUsualSteps = 30;
  const auto n = static_cast<double>(variables);
  const auto d = static_cast<double>(columns);
  const double row_work = 100 + 3 * entries + outer_product_work(entries, d);
  const double interior_step = 1e4 + n * row_work + d * d * d / 30;
  return std::llround(kUsualSteps * interior_step / (200 + std::min(n, 2000.0)));
}

}  // namespace karush
