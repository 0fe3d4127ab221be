// From the public form of a QP to the solver's, and back.

#include <cmath>

#include "base/require.h"
#include "data/row_reader.h"
#include "karush/qp.h"
#include "solvers/qp/convexity.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/row_builder.h"

namespace karush {
namespace {

/// The sparse factorisation counts in 32 bits.
constexpr std::size_t kMaxQpSize = 100'000'000;

void check_matrix(std::string_view name, const std::optional<MatrixView>& matrix,
                  std::string_view vector, std::size_t rows, std::size_t columns) {
  if (!matrix) return require(rows == 0 || name == "P", "{} is given without {}", vector, name);
  require(matrix->rows() == rows, "{} has {} rows, and {} has {} entries", name, matrix->rows(),
          vector, rows);
  require(matrix->columns() == columns || rows == 0, "{} has {} columns, and q has {} entries",
          name, matrix->columns(), columns);
}

void check_vector(std::string_view name, std::span<const double> values, double allowed_infinity) {
  require(values.size() <= kMaxQpSize, "{} has more than {} entries", name, kMaxQpSize);
  for (std::size_t i = 0; i < values.size(); ++i) {
    require(std::isfinite(values[i]) || values[i] == allowed_infinity, "{}[{}] is {}", name, i,
            values[i]);
  }
}

void check_arguments(const Qp& qp, const QpOptions& options) {
  require(options.tol >= 0 && options.rtol >= 0 && options.tol + options.rtol > 0 &&
              std::isfinite(options.tol + options.rtol),
          "tol and rtol must be finite, not negative, and not both 0");
  require(options.max_iter >= 0, "max_iter must be 0 or more, not {}", options.max_iter);
  const std::size_t n = qp.q.size();
  require(n > 0, "q is empty, so there are no variables");
  check_matrix("P", qp.P, "q", n, n);
  check_matrix("G", qp.G, "h", qp.h.size(), n);
  check_matrix("A", qp.A, "b", qp.b.size(), n);
  require(qp.lb.empty() || qp.lb.size() == n, "lb has {} entries, and q has {}", qp.lb.size(), n);
  require(qp.ub.empty() || qp.ub.size() == n, "ub has {} entries, and q has {}", qp.ub.size(), n);
  check_vector("q", qp.q, 0);
  check_vector("h", qp.h, kInfinity);
  check_vector("b", qp.b, 0);
  check_vector("lb", qp.lb, -kInfinity);
  check_vector("ub", qp.ub, kInfinity);
  for (std::size_t j = 0; j < std::min(qp.lb.size(), qp.ub.size()); ++j) {
    require(qp.lb[j] <= qp.ub[j], "lb[{}] = {} is above ub[{}] = {}", j, qp.lb[j], j, qp.ub[j]);
  }
}

void add_row(RowBuilder& rows, std::string_view name, RowReader& reader, std::size_t i,
             double limit) {
  const SparseRow row = blaming(name, [&] { return reader.read(i); });
  for (std::size_t k = 0; k < row.size(); ++k) rows.add(row.columns[k], row.values[k]);
  rows.end_row(limit);
}

Sparse read_curvature(const Qp& qp) {
  const auto n = std::ssize(qp.q);
  if (!qp.P) return {n, n};
  RowBuilder rows;
  RowReader reader(*qp.P);
  for (std::size_t i = 0; i < qp.q.size(); ++i) add_row(rows, "P", reader, i, 0);
  const SparseRows given = rows.matrix(n);
  const Sparse P = given;
  const Sparse skew = P - given.transpose();
  require(largest(skew.coeffs().matrix()) <= 1e-6 * largest(P.coeffs().matrix()),
          "P is not symmetric; give both of its triangles");
  return P - skew / 2;
}

/// The solver's rows, and the public multiplier that each one's goes to.
class Translation {
 public:
  Translation(const Qp& qp, QpSolution& solution) {
    const std::size_t n = qp.q.size();
    solution.y.resize(qp.b.size());
    solution.z.resize(qp.h.size());
    solution.z_box.resize(n);
    const auto lower = [&](std::size_t j) { return qp.lb.empty() ? -kInfinity : qp.lb[j]; };
    const auto upper = [&](std::size_t j) { return qp.ub.empty() ? kInfinity : qp.ub[j]; };

    if (qp.A) add_rows("A", *qp.A, qp.b, solution.y);
    for (std::size_t j = 0; j < n; ++j) {
      if (lower(j) == upper(j)) add_bound(j, 1, upper(j), solution);
    }
    const Eigen::Index equalities = rows_.rows();
    if (qp.G) add_rows("G", *qp.G, qp.h, solution.z);
    for (std::size_t j = 0; j < n; ++j) {
      if (lower(j) == upper(j)) continue;
      if (std::isfinite(lower(j))) add_bound(j, -1, lower(j), solution);
      if (std::isfinite(upper(j))) add_bound(j, 1, upper(j), solution);
    }
    problem_ = rows_.finish(read_curvature(qp), Vector::Map(qp.q.data(), n), equalities);
  }

  [[nodiscard]] const QpProblem& problem() const { return problem_; }

  void write_multipliers(const Vector& v) const {
    for (Eigen::Index i = 0; i < v.size(); ++i) *outlets_[i].multiplier += outlets_[i].sign * v[i];
  }

 private:
  struct Outlet {
    double* multiplier;
    double sign;
  };

  void add_rows(std::string_view name, const MatrixView& matrix, std::span<const double> limits,
                std::vector<double>& multipliers) {
    RowReader reader(matrix);
    for (std::size_t i = 0; i < limits.size(); ++i) {
      if (limits[i] == kInfinity) continue;
      add_row(rows_, name, reader, i, limits[i]);
      outlets_.push_back({.multiplier = &multipliers[i], .sign = 1});
    }
  }

  void add_bound(std::size_t j, double sign, double bound, QpSolution& solution) {
    rows_.add_bound(j, sign, sign * bound);
    outlets_.push_back({.multiplier = &solution.z_box[j], .sign = sign});
  }

  RowBuilder rows_;
  std::vector<Outlet> outlets_;
  QpProblem problem_;
};

std::vector<Index> find_active(const Qp& qp, std::span<const double> x, const QpOptions& options) {
  std::vector<Index> active;
  if (!qp.G || x.empty()) return active;
  RowReader reader(*qp.G);
  for (Index i = 0; i < qp.h.size(); ++i) {
    if (qp.h[i] == kInfinity) continue;
    const SparseRow row = reader.read(i);
    double slack = qp.h[i];
    double size = std::abs(slack);
    for (std::size_t k = 0; k < row.size(); ++k) {
      slack -= row.values[k] * x[row.columns[k]];
      size = std::max(size, std::abs(row.values[k] * x[row.columns[k]]));
    }
    if (slack <= options.tol + options.rtol * size) active.push_back(i);
  }
  return active;
}

}  // namespace

QpSolution solve_qp(const Qp& problem, const QpOptions& options, const Control& control) {
  ThreadPool pool(control);
  check_arguments(problem, options);
  QpSolution solution;
  const Translation translation(problem, solution);
  const bool convex = check_convexity(translation.problem().P);

  const QpOutcome outcome = solve(translation.problem(), options, pool);
  translation.write_multipliers(outcome.point.v);
  solution.x.assign(outcome.point.x.begin(), outcome.point.x.end());
  solution.ray.assign(outcome.ray.begin(), outcome.ray.end());
  solution.active = find_active(problem, solution.x, options);
  solution.objective = outcome.certificate.primal_objective;
  solution.certificate = outcome.certificate;
  solution.certificate.convex = convex;
  return solution;
}

}  // namespace karush
