#include "svm/train/linear_start.h"

#include "solvers/decomposition/feasible.h"
#include "solvers/linear/linear_solver.h"
#include "svm/formulations/options.h"

namespace karush {

bool suits_linear_start(const TrainingSet& set, const SvmOptions& options) {
  const std::size_t columns = set.data.rows.columns();
  const std::size_t rows = set.data.rows.rows() * 2 / std::max<std::size_t>(set.classes.size(), 2);
  const bool has_cost =
      options.formulation == Formulation::svc || options.formulation == Formulation::svr;
  // Fewer rows fit in one tile, which has Newton steps of its own.
  return has_cost && !is_hard_margin(options) && options.kernel.type == KernelType::linear &&
         columns <= 500 && rows >= std::max<std::size_t>(2000, 10 * columns);
}

DualPoint find_linear_start(const Task& task, const RowProducts& data, const SvmOptions& options,
                            ThreadPool& pool) {
  constexpr double kGap = 1e-7;
  constexpr std::int64_t kMostSteps = 200;
  const bool regression = is_regressor(options);
  const std::size_t stride = regression ? 2 : 1;
  const double epsilon = regression ? options.epsilon : 0;
  std::vector<Index> rows;
  std::vector<double> costs;
  std::vector<double> targets;
  for (std::size_t i = 0; i < task.rows.size(); i += stride) {
    const Variable& variable = task.dual.variables[i];
    rows.push_back(task.rows[i]);
    costs.push_back(variable.upper - variable.lower);
    targets.push_back(variable.target + epsilon);
  }
  const LinearProblem problem{.data = data,
                              .rows = rows,
                              .costs = costs,
                              .targets = std::move(targets),
                              .classifies = !regression,
                              .squared = false,
                              .epsilon = epsilon,
                              .has_bias = true};
  const LinearSolution solution = solve_linear(problem, kGap, kMostSteps, pool);

  DualPoint start{.beta = std::vector<double>(task.rows.size())};
  for (std::size_t k = 0; k < rows.size() && std::isfinite(solution.certificate.duality_gap); ++k) {
    const double beta = solution.point.beta[k];
    start.beta[stride * k + (regression && beta < 0)] = beta;
  }
  snap_to_bounds(task.dual, start.beta, 1e-4);
  return start;
}

}  // namespace karush
