#include "svm/train/linear_svm.h"

#include <algorithm>
#include <iterator>

#include "base/numbers.h"
#include "base/text.h"
#include "certify/linear_certificate.h"
#include "certify/svm_certificate.h"
#include "data/column_table.h"
#include "data/row_reader.h"
#include "karush/svm.h"
#include "kernel/functions/kernel.h"
#include "svm/train/plan.h"

namespace karush {
namespace {

constexpr std::size_t kMostWeights = std::size_t{1} << 30;

std::vector<Index> columns_to_solve_for(const MatrixView& rows) {
  return columns_to_keep(rows.columns(),
                         [&](std::size_t most) { return used_columns(rows, most); });
}

/// Machine m's weights for `columns`: a superset of `model.w_columns`, or empty if that is.
Eigen::VectorXd w_of(const ModelData& model, std::size_t m, std::span<const Index> columns) {
  const auto stored = Eigen::VectorXd::Map(&model.w[m * model.w_width()], model.w_width());
  if (columns.empty()) return stored;
  const ColumnTable numbers(columns);
  Eigen::VectorXd w = Eigen::VectorXd::Zero(std::ssize(columns));
  for (Eigen::Index k = 0; k < stored.size(); ++k) w[numbers.find(model.w_columns[k])] = stored[k];
  return w;
}

LinearPoint point_of(const ModelData& model, std::size_t m, const LinearProblem& problem,
                     std::span<const Index> columns) {
  const Machine& machine = model.machines[m];
  LinearPoint point{.w = w_of(model, m, columns),
                    .bias = machine.bias,
                    .beta = std::vector<double>(problem.size())};
  // Any feasible β bounds the optimum, so a support vector that is gone can just be left out.
  for (std::size_t s = 0; s < machine.support.size(); ++s) {
    const Index row = model.training_row(machine.support[s]);
    const std::size_t i = std::ranges::lower_bound(problem.rows, row) - problem.rows.begin();
    if (i < problem.size() && problem.rows[i] == row) point.beta[i] = machine.coefficients[s];
  }
  return point;
}

}  // namespace

std::vector<Index> columns_to_keep(
    std::size_t columns, const std::function<std::vector<Index>(std::size_t)>& find_used) {
  if (columns < 100'000) return {};
  const std::size_t half = divide_up(columns, 2);
  std::vector<Index> used = find_used(half);
  if (used.empty()) return {0};
  return used.size() < half ? used : std::vector<Index>{};
}

void allocate_weights(ModelData& model) {
  require(model.machines.size() * model.w_width() <= kMostWeights,
          "{} machines of {} columns are more than the limit of {} weights", model.machines.size(),
          model.w_width(), kMostWeights);
  model.w.resize(model.machines.size() * model.w_width());
}

LinearProblems::LinearProblems(const TrainingSet& set, std::span<const Index> columns,
                               const SvmOptions& options, ThreadPool& pool, const Centres* centres)
    : set_(set),
      options_(options),
      rows_(set.data.targets, all_indices(set.data.rows.rows())),
      narrow_(columns.empty() ? SparseMatrix{}
                              : narrowed(copy_rows(set.data.rows, rows_[0], pool), columns)),
      data_(matrix(), pool,
            centres != nullptr      ? *centres
            : options.fit_intercept ? find_centres(matrix())
                                    : Centres{}) {
  for (std::size_t t = 0; t < set.data.targets; ++t) {
    std::erase_if(rows_[t], [&](Index row) { return set.of(t).weight(row) == 0; });
    costs_.push_back(mapped(rows_[t], [&](Index i) { return options.C * set.of(t).weight(i); }));
  }
}

MatrixView LinearProblems::matrix() const {
  return narrow_.columns == 0 ? set_.data.rows : narrow_.view();
}

LinearProblem LinearProblems::of(const Machine& machine, std::size_t m) const {
  const TrainingSet& set = set_.of(m);
  const std::size_t t = m % set_.data.targets;
  const bool classifies = !set.classes.empty();
  const auto target_of = [&](Index row) {
    return classifies ? sign_of(row, machine, set) : set.data.labels[row];
  };
  return {.data = data_,
          .rows = rows_[t],
          .costs = costs_[t],
          .targets = mapped(rows_[t], target_of),
          .classifies = classifies,
          .squared = options_.squared_loss,
          .epsilon = classifies ? 0 : options_.epsilon,
          .has_bias = options_.fit_intercept,
          .l1 = options_.l1_penalty};
}

void record_linear_machine(ModelData& model, std::size_t m, const LinearSolution& solution) {
  const auto& [point, certificate] = solution;
  if (!std::isfinite(certificate.duality_gap)) refuse_overflow();
  std::ranges::copy(point.w, &model.w[m * model.w_width()]);
  Machine& machine = model.machines[m];
  machine.bias = point.bias;
  machine.margin = 1 / point.w.norm();
  machine.epsilon = model.classes.empty() ? model.options.epsilon : 0;
  machine.certificate = certificate;
}

void train_linear(ModelData& model, const TrainingSet& set, const ModelData* earlier,
                  ThreadPool& pool) {
  model.w_columns = columns_to_solve_for(set.data.rows);
  const bool resumes = earlier != nullptr && earlier->columns == model.columns &&
                       earlier->w_columns == model.w_columns;
  allocate_weights(model);
  const LinearProblems problems(set, model.w_columns, model.options, pool);
  for_each_machine(model.machines, set, pool, [&](std::size_t m) {
    Machine& machine = model.machines[m];
    const LinearProblem problem = problems.of(machine, m);
    std::optional<LinearPoint> start;
    // A machine whose w is 0 is no start, and a class of no weight has a huge bias.
    if (resumes && std::isfinite(earlier->machines[m].margin)) {
      start = point_of(*earlier, m, problem, model.w_columns);
    }
    const LinearSolution solution =
        solve_linear(problem, model.options.tol, model.options.max_iter,
                     ascent_passes_for(problem.summary()), pool, std::move(start));
    record_linear_machine(model, m, solution);
    for (std::size_t i = 0; i < problem.size(); ++i) {
      if (solution.point.beta[i] == 0) continue;
      machine.support.push_back(problem.rows[i]);
      machine.coefficients.push_back(solution.point.beta[i]);
    }
  });
}

Certificate verify_linear(const ModelData& model, const TrainingSet& set, ThreadPool& pool) {
  require(set.data.rows.columns() == model.columns, "the data has {} columns, and the model {}",
          set.data.rows.columns(), model.columns);
  // Rows that were not trained on may use columns that w does not have.
  std::vector<Index> columns;
  if (!model.w_columns.empty()) {
    std::ranges::set_union(model.w_columns, used_columns(set.data.rows),
                           std::back_inserter(columns));
  }
  const LinearProblems problems(set, columns, model.options, pool);
  std::vector<Certificate> certificates(model.machines.size());
  for_each_machine(model.machines, set, pool, [&](std::size_t m) {
    const Machine& machine = model.machines[m];
    const LinearProblem problem = problems.of(machine, m);
    LinearPoint point = point_of(model, m, problem, columns);
    if (machine.support.empty() && std::abs(machine.certificate.dual_objective) > 0) {
      // Its β was not 0, and was not kept. Any feasible β bounds the optimum, and a tight solve
      // leaves nearly all the tolerance to w.
      const double tolerance = model.options.tol / 1000;
      point.beta =
          solve_linear(problem, tolerance, -1, ascent_passes_for(problem.summary()), pool, point)
              .point.beta;
    }
    certificates[m] = certify(problem, point, model.options.tol, Status::not_optimal, pool);
  });
  return combine(certificates);
}

double l1_min_c(const Dataset& data, SvmOptions options) {
  options = {.formulation = Formulation::linear_svc,
             .kernel = {.type = KernelType::linear},
             .squared_loss = true,
             .fit_intercept = options.fit_intercept,
             .class_weight = options.class_weight,
             .balance_classes = options.balance_classes};
  const Control control;
  ThreadPool pool(control);
  const TrainingSet set(data, options);
  const LinearProblems problems(set, columns_to_solve_for(data.rows), options, pool);
  const std::vector<Machine> machines =
      blank_machines(set.of(0).classes.size(), options, data.targets);
  // At w = 0 the best b is the weighted mean of y. That is optimal while the loss's slope along
  // each weight, 2C Σ weight · (y − b) · x, is at most 1 in size.
  double steepest = 0;
  for (std::size_t m = 0; m < machines.size(); ++m) {
    if (is_one_sided(machines[m], set.of(m))) continue;
    const LinearProblem problem = problems.of(machines[m], m);
    const auto weights = Eigen::ArrayXd::Map(problem.costs.data(), problem.size());
    const auto y = Eigen::ArrayXd::Map(problem.targets.data(), problem.size());
    const double bias = options.fit_intercept ? (weights * y).sum() / weights.sum() : 0;
    const Eigen::ArrayXd factors = 2 * weights * (y - bias);
    Eigen::ArrayXd slopes = Eigen::ArrayXd::Zero(problem.columns());
    problem.data.add_rows(problem.rows, factors.data(), slopes.data());
    steepest = std::max(steepest, slopes.abs().maxCoeff());
  }
  require(steepest > 0, "w is 0 at any C, as no column helps to tell the classes apart");
  return 1 / steepest;
}

}  // namespace karush
