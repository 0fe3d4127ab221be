#include "svm/train/linear_hard_margin.h"

#include <algorithm>

#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "solvers/linear/widest_margin.h"
#include "svm/formulations/options.h"
#include "svm/train/hard_margin.h"
#include "svm/train/solve_task.h"

namespace karush {
namespace {

using Eigen::VectorXd;

VectorXd dense_row(RowReader& reader, Index row, std::size_t columns) {
  VectorXd dense = VectorXd::Zero(columns);
  const SparseRow entries = reader.read(row);
  for (std::size_t k = 0; k < entries.size(); ++k) dense[entries.columns[k]] = entries.values[k];
  return dense;
}

}  // namespace

bool suits_linear_hard_margin(const MatrixView& rows, const SvmOptions& options) {
  // The method holds the rows dense, and its time grows with the cube of their width.
  const std::size_t d = rows.columns();
  return is_hard_margin(options) && options.kernel.type == KernelType::linear && d <= 1000 &&
         (d <= 100 || rows.rows() * d <= 50'000'000);
}

Solution solve_linear_hard_margin(const Task& task, const MatrixView& rows,
                                  const SvmOptions& options, ThreadPool& pool) {
  Solution contradiction{.point = {}, .witness = find_contradiction(task.dual)};
  if (!contradiction.witness.empty()) return contradiction;

  std::vector<Index> order = all_indices(task.rows.size());
  const auto negatives = std::stable_partition(
      order.begin(), order.end(), [&](Index i) { return task.dual.variables[i].target > 0; });
  RowReader reader(rows);
  const VectorXd origin = dense_row(reader, task.rows[0], rows.columns());
  Eigen::MatrixXd points(rows.columns(), order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    points.col(k) = dense_row(reader, task.rows[order[k]], rows.columns()) - origin;
  }
  const WidestMargin margin =
      find_widest_margin(std::move(points), negatives - order.begin(),
                         limits_of(options).max_steps.value_or(INT64_MAX), pool.monitor());

  std::vector<double> beta(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) beta[order[k]] = margin.alpha[k];
  if (margin.status == Status::infeasible) return {.point = {}, .witness = std::move(beta)};
  for (std::size_t i = 0; i < beta.size(); ++i) beta[i] *= task.dual.variables[i].target;
  Solution solution =
      count_with_normal(task, rows, std::move(beta), {margin.w.data(), rows.columns()});
  solution.biases = best_biases(task.dual, solution.point);
  solution.ending = margin.status;
  solution.steps = margin.steps;
  return solution;
}

Solution count_with_normal(const Task& task, const MatrixView& rows, std::vector<double> beta,
                           std::span<const double> w) {
  const auto normal = VectorXd::Map(w.data(), w.size());
  RowReader reader(rows);
  const VectorXd origin = dense_row(reader, task.rows[0], w.size());
  DualPoint point{.beta = std::move(beta)};
  VectorXd combination = VectorXd::Zero(normal.size());
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    const VectorXd x = dense_row(reader, task.rows[i], w.size()) - origin;
    point.outputs.push_back(normal.dot(x));
    if (point.beta[i] == 0) continue;
    combination += point.beta[i] * x;
    // A prediction adds up w·x without the centring.
    const double terms = normal.cwiseAbs().dot(x.cwiseAbs() + origin.cwiseAbs());
    point.rounding = std::max(point.rounding, 2 * kEpsilon<double> * terms);
  }
  point.misfit = (normal - combination).squaredNorm();
  point.own_squared_norm = normal.squaredNorm();
  return {.point = std::move(point),
          .normal = LinearFunction{.columns = all_indices(w.size()),
                                   .w = {w.begin(), w.end()},
                                   .constant = -normal.dot(origin)}};
}

}  // namespace karush
