#include "svm/train/linear_svm.h"

#include <algorithm>
#include <iterator>

#include "base/require.h"
#include "certify/linear_certificate.h"
#include "certify/svm_certificate.h"
#include "data/column_table.h"
#include "data/used_columns.h"
#include "kernel/functions/kernel.h"
#include "solvers/linear/linear_solver.h"

namespace karush {
namespace {

constexpr std::size_t kMostWeights = std::size_t{1} << 30;

/// The columns that the rows use, if dropping the others is worth a copy. Otherwise none.
std::vector<Index> columns_to_keep(const MatrixView& rows) {
  if (rows.columns() < 100'000) return {};
  std::vector<Index> used = used_columns(rows);
  if (used.empty()) return {0};
  return 2 * used.size() < rows.columns() ? used : std::vector<Index>{};
}

/// What the machines' problems share.
class Problems {
 public:
  /// The problems have only these `columns`, or all if there are none.
  Problems(const TrainingSet& set, std::span<const Index> columns, const SvmOptions& options,
           ThreadPool& pool)
      : set_(set),
        options_(options),
        rows_(all_indices(set.data.rows.rows())),
        narrow_(columns.empty() ? SparseMatrix{}
                                : narrowed(copy_rows(set.data.rows, rows_, pool), columns)),
        data_(columns.empty() ? set.data.rows : narrow_.view(), pool, options.fit_intercept) {
    std::erase_if(rows_, [&](Index row) { return set.weight(row) == 0; });
    costs_.reserve(rows_.size());
    for (const Index row : rows_) costs_.push_back(options.C * set.weight(row));
  }

  [[nodiscard]] LinearProblem of(const Machine& machine) const {
    const bool classifies = !set_.classes.empty();
    std::vector<double> targets;
    targets.reserve(rows_.size());
    for (const Index row : rows_) {
      const double label = set_.data.labels[row];
      targets.push_back(classifies ? (label == set_.classes[machine.positive_class] ? 1 : -1)
                                   : label);
    }
    return {.data = data_,
            .rows = rows_,
            .costs = costs_,
            .targets = std::move(targets),
            .classifies = classifies,
            .squared = options_.squared_loss,
            .epsilon = classifies ? 0 : options_.epsilon,
            .has_bias = options_.fit_intercept,
            .l1 = options_.l1_penalty};
  }

 private:
  const TrainingSet& set_;
  const SvmOptions& options_;
  std::vector<Index> rows_;
  SparseMatrix narrow_;
  RowProducts data_;
  std::vector<double> costs_;
};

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
    const Index row = model.support_rows[machine.support[s]];
    const std::size_t i = std::ranges::lower_bound(problem.rows, row) - problem.rows.begin();
    if (i < problem.size() && problem.rows[i] == row) point.beta[i] = machine.coefficients[s];
  }
  return point;
}

}  // namespace

void train_linear(ModelData& model, const TrainingSet& set, const ModelData* earlier,
                  ThreadPool& pool) {
  model.w_columns = columns_to_keep(set.data.rows);
  const bool resumes = earlier != nullptr && earlier->columns == model.columns &&
                       earlier->w_columns == model.w_columns;
  const std::size_t width = model.w_width();
  require(model.machines.size() * width <= kMostWeights,
          "{} machines of {} columns are more than the limit of {} weights", model.machines.size(),
          width, kMostWeights);
  model.w.resize(model.machines.size() * width);
  const Problems problems(set, model.w_columns, model.options, pool);
  for_each_machine(model.machines, set, pool, [&](std::size_t m) {
    Machine& machine = model.machines[m];
    const LinearProblem problem = problems.of(machine);
    std::optional<LinearPoint> start;
    // A machine whose w is 0 is no start, and a class of no weight has a huge bias.
    if (resumes && std::isfinite(earlier->machines[m].margin)) {
      start = point_of(*earlier, m, problem, model.w_columns);
    }
    const auto [point, certificate] =
        solve_linear(problem, model.options.tol, model.options.max_iter, pool, std::move(start));
    if (!std::isfinite(certificate.duality_gap)) refuse_overflow();
    std::ranges::copy(point.w, &model.w[m * width]);
    machine.bias = point.bias;
    machine.margin = 1 / point.w.norm();
    machine.epsilon = problem.epsilon;
    machine.certificate = certificate;
    for (std::size_t i = 0; i < problem.size(); ++i) {
      if (point.beta[i] == 0) continue;
      machine.support.push_back(problem.rows[i]);
      machine.coefficients.push_back(point.beta[i]);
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
  const Problems problems(set, columns, model.options, pool);
  std::vector<Certificate> certificates(model.machines.size());
  for_each_machine(model.machines, set, pool, [&](std::size_t m) {
    const LinearProblem problem = problems.of(model.machines[m]);
    const LinearPoint point = point_of(model, m, problem, columns);
    certificates[m] = certify(problem, point, model.options.tol, Status::not_optimal, pool);
  });
  return combine(certificates);
}

}  // namespace karush
