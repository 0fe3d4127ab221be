#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/linear/coordinate_descent.h"
#include "solvers/linear/methods.h"

namespace karush {
namespace {

/// One row for each of `columns`, holding its entries in `rows`, each times that row's factor.
SparseMatrix scaled_transpose(const MatrixView& matrix, std::span<const Index> rows,
                              std::span<const double> factors, std::span<const Index> columns) {
  std::vector<Index> number_of(matrix.columns(), kNoIndex);
  for (Index k = 0; k < columns.size(); ++k) number_of[columns[k]] = k;
  RowReader reader(matrix);
  const auto for_each_entry = [&](const auto& use) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const SparseRow row = reader.read(rows[i]);
      for (std::size_t e = 0; e < row.size(); ++e) {
        if (const Index k = number_of[row.columns[e]]; k != kNoIndex) use(k, i, row.values[e]);
      }
    }
  };
  SparseMatrix result = empty_rows(columns.size(), std::max<std::size_t>(rows.size(), 1));
  for_each_entry([&](Index k, std::size_t, double) { ++result.offsets[k + 1]; });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.values.resize(result.offsets.back());
  result.indices.resize(result.offsets.back());
  std::vector<std::int64_t> next = result.offsets;
  for_each_entry([&](Index k, std::size_t i, double value) {
    result.indices[next[k]] = static_cast<std::int32_t>(i);
    result.values[next[k]++] = factors[i] * value;
  });
  return result;
}

/// Sweeps until the worst violation of optimality is a small share of the first sweep's.
void minimise_roughly(CoordinateDescent& descent, double penalty, Monitor& monitor) {
  constexpr int kMostSweeps = 200;
  constexpr double kReduction = 0.05;
  double goal = 0;
  for (int sweep = 0; sweep < kMostSweeps && !monitor.stopped(); ++sweep) {
    const bool whole = descent.all_active();
    double worst = 0;
    descent.sweep([&](Index k, double slope) {
      worst = std::max(worst, l1_violation(descent.coordinates[k].z, slope / penalty));
    });
    monitor.poll();
    if (sweep == 0) goal = kReduction * worst;
    if (worst > goal) continue;
    if (whole) return;
    descent.activate_all();
  }
}

/// Minimises ‖w‖₁ plus a squared hinge loss by proximal Newton steps (Yuan, Ho and Lin, 2012). Each
/// minimises the penalty plus the loss's quadratic model, over a working set of columns. Only the
/// rows inside the margin enter that model.
class ProximalNewton {
 public:
  ProximalNewton(const LinearProblem& problem, const LinearPoint& start, ThreadPool& pool)
      : problem_(problem), pool_(pool), point_(start), errors_(problem.errors_at(start, pool)) {
    evaluate();
    if (start.w.isZero(0)) penalty_ = descent_.lpNorm<Eigen::Infinity>();
  }

  /// Takes a step. Returns an estimate of the relative duality gap.
  double advance() {
    if (descent_.lpNorm<Eigen::Infinity>() <= 3 * penalty_) penalty_ /= 10;
    penalty_ = std::max(penalty_, 1.0);
    const bool whole = search_line(direction(working_set()));
    const double gap = evaluate();
    // Only a whole step leaves weights at exactly 0.
    return whole ? gap : kInfinity;
  }

  /// Its Σβ is only near 0.
  [[nodiscard]] const LinearPoint& point() const { return point_; }
  [[nodiscard]] double objective() const { return objective_; }

 private:
  /// Finds β, Σ βx and the objective at the current errors. Returns the relative gap.
  double evaluate() {
    double losses = 0;
    double linear = 0;
    bias_descent_ = 0;
    for (std::size_t i = 0; i < problem_.size(); ++i) {
      const double loss = problem_.loss(i, errors_[i]);
      const double beta = point_.beta[i] = loss > 0 ? 2 * problem_.costs[i] * errors_[i] : 0;
      losses += problem_.costs[i] * loss;
      linear += problem_.targets[i] * beta;
      bias_descent_ += problem_.has_bias ? beta : 0;
    }
    problem_.data.add_rows(problem_.rows, point_.beta.data(),
                           descent_.setZero(problem_.columns()).data());
    objective_ = point_.w.lpNorm<1>() + losses;
    const double scale = 1 / std::max(1.0, descent_.lpNorm<Eigen::Infinity>());
    const double dual = scale * linear - scale * scale * losses;
    return (std::abs(objective_ - dual) + std::abs(bias_descent_)) / objective_;
  }

  /// The columns where w is not 0, and those whose gradients most exceed the penalty's slope.
  [[nodiscard]] std::vector<Index> working_set() const {
    constexpr std::size_t kFewestAdded = 100;
    std::vector<Index> columns;
    std::vector<Index> violators;
    for (Index j = 0; j < problem_.columns(); ++j) {
      if (point_.w[j] != 0) {
        columns.push_back(j);
      } else if (std::abs(descent_[j]) > penalty_) {
        violators.push_back(j);
      }
    }
    const auto added = static_cast<std::ptrdiff_t>(
        std::min(violators.size(), std::max(columns.size(), kFewestAdded)));
    std::ranges::partial_sort(violators, violators.begin() + added, {},
                              [&](Index j) { return std::pair(-std::abs(descent_[j]), j); });
    columns.insert(columns.end(), violators.begin(), violators.begin() + added);
    if (columns.empty()) columns.push_back(0);
    return columns;
  }

  /// The step in w, then in the bias, that about minimises the model.
  /// The model's Hessian is Σ h · (x − μ)(x − μ)ᵀ, with h = 2 · cost inside the margin. Eliminating
  /// the bias has centred the rows on their weighted mean μ, which takes Σh · μμᵀ from Σ h · xxᵀ.
  [[nodiscard]] Eigen::VectorXd direction(std::span<const Index> columns) const {
    std::vector<Index> rows;
    std::vector<double> roots;
    for (std::size_t i = 0; i < problem_.size(); ++i) {
      if (point_.beta[i] == 0) continue;
      rows.push_back(problem_.rows[i]);
      roots.push_back(std::sqrt(2 * problem_.costs[i]));
    }
    const double total = problem_.has_bias ? sum_of_squares(roots) : 0;
    const SparseMatrix transpose = scaled_transpose(problem_.data.matrix(), rows, roots, columns);
    const RowProducts data(transpose.view(), pool_);
    std::vector<CoordinateDescent::Coordinate> coordinates;
    for (Index k = 0; k < columns.size(); ++k) {
      const double mean = total > 0 ? data.dot(k, roots.data()) / total : 0;
      coordinates.push_back({.row = k,
                             .z = point_.w[columns[k]],
                             .target = descent_[columns[k]] - mean * bias_descent_,
                             .intercept = mean});
    }
    CoordinateDescent descent(data, std::move(coordinates), penalty_, -total, pool_);
    minimise_roughly(descent, penalty_, pool_.monitor());

    Eigen::VectorXd step = Eigen::VectorXd::Zero(problem_.columns() + 1);
    for (Index k = 0; k < columns.size(); ++k) {
      step[columns[k]] = descent.coordinates[k].z - point_.w[columns[k]];
    }
    if (total > 0) step[problem_.columns()] = (bias_descent_ + descent.bias) / total;
    return step;
  }

  /// Halves the step until it gains enough, and takes it. Returns whether it was taken whole.
  bool search_line(const Eigen::VectorXd& step) {
    constexpr int kMostHalvings = 60;
    constexpr double kArmijoShare = 0.01;
    constexpr double kRounding = 1e-13;
    const auto w_step = step.head(problem_.columns());
    const double bias_step = step[problem_.columns()];
    std::vector<double> changes(problem_.size());
    problem_.data.multiply(problem_.rows, step.data(), changes.data(), pool_);
    for (double& change : changes) change += bias_step;
    const double norm = point_.w.lpNorm<1>();
    const double before = objective_ + (penalty_ - 1) * norm;
    const double decrease = descent_.dot(w_step) + bias_descent_ * bias_step +
                            penalty_ * (norm - (point_.w + w_step).lpNorm<1>());

    for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      double objective = penalty_ * (point_.w + length * w_step).lpNorm<1>();
      for (std::size_t i = 0; i < problem_.size(); ++i) {
        objective += problem_.costs[i] * problem_.loss(i, errors_[i] - length * changes[i]);
      }
      // The last steps still close the gap when their gain is lost in the objective's rounding.
      if (!(objective <= before * (1 + kRounding) - kArmijoShare * length * decrease)) continue;
      point_.w += length * w_step;
      point_.bias += length * bias_step;
      for (std::size_t i = 0; i < problem_.size(); ++i) errors_[i] -= length * changes[i];
      return halvings == 0;
    }
    return false;
  }

  const LinearProblem& problem_;
  ThreadPool& pool_;
  LinearPoint point_;
  std::vector<double> errors_;
  /// The loss's negative gradient: Σ βx for w, and Σβ for the bias.
  Eigen::VectorXd descent_;
  double bias_descent_ = 0;
  double objective_ = 0;
  /// The factor on ‖w‖₁ that steps use. It starts where w = 0 is optimal, and falls to 1 by stages,
  /// because under a weak penalty the first steps would overshoot the margin by far.
  double penalty_ = 1;
};

}  // namespace

LinearSolution solve_by_proximal_newton(const LinearProblem& problem, const LinearPoint& start,
                                        StoppingRule& rule, ThreadPool& pool) {
  ProximalNewton method(problem, start, pool);
  double gap = kInfinity;
  double to_beat = kInfinity;
  for (int idle = 0; idle < StoppingRule::kStepsToStall; ++idle) {
    if (auto solution = rule.check(method, gap)) return std::move(*solution);
    const double lower = (1 - StoppingRule::kObjectiveRounding) * method.objective();
    gap = method.advance();
    if (gap < to_beat || method.objective() < lower) idle = 0;
    to_beat = std::min(to_beat, gap / 2);
  }
  return rule.give_up(method.point(), Status::precision_limit);
}

}  // namespace karush
