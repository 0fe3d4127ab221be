// From the public form of a QP to the solver's, and back.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "data/row_reader.h"
#include "karush/qp.h"
#include "problem/qp_problem.h"
#include "solvers/qp/kkt/back_end.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/settings.h"
#include "solvers/sparse_lines.h"

namespace karush {

/// A `Qp`'s vectors, checked. The bounds have an entry for each variable, and a huge one is
/// infinite.
struct QpVectors {
  Vector q, h, b, lb, ub;
};

/// Where one of the solver's rows comes from.
struct QpRowSource {
  enum class Kind : std::uint8_t { equality, fixed, inequality, lower, upper };
  Kind kind;
  int index;

  bool operator==(const QpRowSource&) const = default;

  [[nodiscard]] double sign() const { return kind == Kind::lower ? -1 : 1; }

  [[nodiscard]] double limit(const QpVectors& vectors) const {
    if (kind == Kind::equality) return vectors.b[index];
    if (kind == Kind::inequality) return vectors.h[index];
    return kind == Kind::lower ? -vectors.lb[index] : vectors.ub[index];
  }

  /// The public multiplier, which is `sign()` times the row's.
  [[nodiscard]] auto& multiplier(auto& solution) const {
    if (kind == Kind::equality) return solution.y[index];
    return kind == Kind::inequality ? solution.z[index] : solution.z_box[index];
  }

  [[nodiscard]] bool is_equality() const { return kind <= Kind::fixed; }
};

namespace {

/// The sparse matrices count in 32 bits.
constexpr std::size_t kMaxQpSize = 100'000'000;
constexpr std::size_t kMaxQpEntries = 500'000'000;

/// `side` is 1 for upper limits, −1 for lower ones, and 0 for values that must be finite.
Vector read_vector(std::string_view name, std::span<const double> values, double side) {
  require(values.size() <= kMaxQpSize, "{} has more than {} entries", name, kMaxQpSize);
  Vector vector = Vector::Map(values.data(), std::ssize(values));
  for (Eigen::Index i = 0; i < vector.size(); ++i) {
    if (is_no_bound(side * vector[i])) {
      vector[i] = side * kInfinity;
    } else {
      require(std::isfinite(vector[i]), "{}[{}] is {}", name, i, vector[i]);
    }
  }
  return vector;
}

Vector read_qp_bounds(std::string_view name, std::span<const double> values, double side,
                      Eigen::Index variables) {
  if (values.empty()) return Vector::Constant(variables, side * kInfinity);
  require(std::ssize(values) == variables, "{} has {} entries, and q has {}", name, values.size(),
          variables);
  return read_vector(name, values, side);
}

void check_bounds_order(const QpVectors& v) {
  for (Eigen::Index j = 0; j < v.q.size(); ++j) {
    require(v.lb[j] <= v.ub[j], "lb[{}] = {} is above ub[{}] = {}", j, v.lb[j], j, v.ub[j]);
  }
}

/// Of P scaled to a unit diagonal, by a few steps of the power method from a start that is unlikely
/// to be special.
double scaled_norm(const Sparse& P, const Vector& diagonal) {
  const Vector units = (diagonal.array() > 0).select(diagonal.cwiseSqrt().cwiseInverse(), 0);
  Vector v = Vector::LinSpaced(P.rows(), 1, static_cast<double>(P.rows())).array().sin();
  for (int step = 0; step < 10; ++step)
    v = units.cwiseProduct(P * units.cwiseProduct(v.stableNormalized()));
  return std::max(v.stableNorm(), 1.0);
}

void check_options(const QpOptions& options) {
  require(options.tol >= 0 && options.rtol >= 0 && options.tol + options.rtol > 0 &&
              std::isfinite(options.tol + options.rtol),
          "tol and rtol must be finite, not negative, and not both 0");
  require(options.max_iter >= 0, "max_iter must be 0 or more, not {}", options.max_iter);
}

/// Each of these throws `InputError`, with the argument's name.
QpVectors read_vectors(const Qp& qp) {
  require(!qp.q.empty(), "q is empty, so there are no variables");
  QpVectors vectors{.q = read_vector("q", qp.q, 0),
                    .h = read_vector("h", qp.h, 1),
                    .b = read_vector("b", qp.b, 0),
                    .lb = read_qp_bounds("lb", qp.lb, -1, std::ssize(qp.q)),
                    .ub = read_qp_bounds("ub", qp.ub, 1, std::ssize(qp.q))};
  check_bounds_order(vectors);
  return vectors;
}

/// A copy of `vectors` with the update's, which must have the same sizes.
QpVectors replace_vectors(const QpVectors& vectors, const QpUpdate& update) {
  const auto replace = [](std::string_view name, const Vector& old, const auto& values,
                          double side) {
    if (!values) return old;
    require(std::ssize(*values) == old.size(),
            "{} has {} entries, and the solver was set up with {}", name, values->size(),
            old.size());
    return read_vector(name, *values, side);
  };
  QpVectors replaced{.q = replace("q", vectors.q, update.q, 0),
                     .h = replace("h", vectors.h, update.h, 1),
                     .b = replace("b", vectors.b, update.b, 0),
                     .lb = replace("lb", vectors.lb, update.lb, -1),
                     .ub = replace("ub", vectors.ub, update.ub, 1)};
  check_bounds_order(replaced);
  return replaced;
}

/// The matrix `name`, which has a row for each entry of `vector`, and may be left out if none.
SparseRows read_constraints(std::string_view name, const std::optional<MatrixView>& matrix,
                            std::string_view vector, Eigen::Index rows, Eigen::Index columns) {
  if (!matrix) {
    require(rows == 0, "{} is given without {}", vector, name);
    return {0, columns};
  }
  require(std::cmp_equal(matrix->rows(), rows), "{} has {} rows, and {} has {} entries", name,
          matrix->rows(), vector, rows);
  require(std::cmp_equal(matrix->columns(), columns) || rows == 0,
          "{} has {} columns, and q has {} entries", name, matrix->columns(), columns);
  RowBuilder builder;
  RowReader reader(*matrix);
  std::size_t entries = 0;
  for (Eigen::Index i = 0; i < rows; ++i) {
    const SparseRow row = with_context(name, [&] { return reader.read(i); });
    entries += row.size();
    require(entries <= kMaxQpEntries, "{} has more than {} entries", name, kMaxQpEntries);
    for (std::size_t k = 0; k < row.size(); ++k) builder.add(row.columns[k], row.values[k]);
    builder.end_row(0);
  }
  return builder.matrix(columns);
}

/// P, made exactly symmetric.
Sparse read_curvature(const std::optional<MatrixView>& matrix, Eigen::Index variables) {
  if (!matrix) return {variables, variables};
  const SparseRows given = read_constraints("P", matrix, "q", variables, variables);
  const Sparse P = given;
  const Sparse skew = P - given.transpose();
  require(largest(skew.coeffs().matrix()) <= 1e-6 * largest(P.coeffs().matrix()),
          "P is not symmetric; give both of its triangles");
  return P - skew / 2;
}

/// True if the symmetric P is positive semi-definite, which takes at most one factorisation. False
/// if it misses by no more than the rounding in a user's data, and empty if the call was stopped
/// first. Throws `InputError` otherwise. It judges P scaled to a unit diagonal, so the variables'
/// units do not matter.
std::optional<bool> convexity_of(const Sparse& P, ThreadPool& pool) {
  const Vector diagonal = P.diagonal();
  const Vector row_sums = P.cwiseAbs() * Vector::Ones(P.cols());
  if ((2 * diagonal.array() >= row_sums.array()).all()) return true;  // Gershgorin.
  for (Eigen::Index j = 0; j < P.cols(); ++j) {
    require(
        diagonal[j] > 0 || row_sums[j] == 0,
        "the problem is not convex: P[{0}, {0}] is {1}, and a row of P that is not all 0 needs a "
        "positive entry there",
        j, diagonal[j]);
  }

  // A shift in proportion to each diagonal entry is a shift of the scaled P's eigenvalues. An empty
  // column is removed.
  const auto factor = make_back_end(P, SparseRows(0, P.cols()));
  const auto is_definite_after = [&](double shift) {
    pool.monitor().poll();
    return factor->factorise((row_sums.array() > 0).select(shift * diagonal, kInfinity), pool) &&
           !factor->has_negative_pivot();
  };
  if (is_definite_after(kQp.curvature_rounding)) return true;
  const bool is_nearly_convex = is_definite_after(kQp.data_rounding * scaled_norm(P, diagonal));
  if (pool.monitor().stopped()) return std::nullopt;
  require(
      is_nearly_convex,
      "the problem is not convex: scaled to a unit diagonal, P has an eigenvalue below -{:g} times "
      "its norm",
      kQp.data_rounding);
  return false;
}

/// The equalities first. An infinite limit has no row.
std::vector<QpRowSource> list_rows(const QpVectors& vectors) {
  using enum QpRowSource::Kind;
  const auto& [q, h, b, lb, ub] = vectors;
  std::vector<QpRowSource> rows;
  rows.reserve(b.size() + h.size() + 2 * q.size());
  for (int i = 0; i < b.size(); ++i) rows.push_back({equality, i});
  for (int j = 0; j < q.size(); ++j) {
    if (lb[j] == ub[j]) rows.push_back({fixed, j});
  }
  for (int i = 0; i < h.size(); ++i) {
    if (std::isfinite(h[i])) rows.push_back({inequality, i});
  }
  for (int j = 0; j < q.size(); ++j) {
    if (lb[j] == ub[j]) continue;
    if (std::isfinite(lb[j])) rows.push_back({lower, j});
    if (std::isfinite(ub[j])) rows.push_back({upper, j});
  }
  return rows;
}

}  // namespace

class QpSolver::State {
 public:
  State(const Qp& qp, const QpOptions& options, ThreadPool& pool)
      : options_(options), vectors_(read_vectors(qp)) {
    check_options(options);
    problem_.P = read_curvature(qp.P, variables());
    G_ = read_constraints("G", qp.G, "h", vectors_.h.size(), variables());
    A_ = read_constraints("A", qp.A, "b", vectors_.b.size(), variables());
    convex_ = convexity_of(problem_.P, pool);
  }

  /// Checks all of the update before it changes anything.
  void apply(const QpUpdate& update, ThreadPool& pool) {
    QpVectors vectors = replace_vectors(vectors_, update);
    if (!convex_ && !update.P) convex_ = convexity_of(problem_.P, pool);
    if (update.P || update.G || update.A) {
      Sparse P = update.P ? read_curvature(update.P, variables()) : problem_.P;
      SparseRows G = update.G ? read_constraints("G", update.G, "h", G_.rows(), variables()) : G_;
      SparseRows A = update.A ? read_constraints("A", update.A, "b", A_.rows(), variables()) : A_;
      if (update.P) convex_ = convexity_of(P, pool);
      problem_.P.swap(P);
      G_.swap(G);
      A_.swap(A);
      sources_.reset();
    }
    vectors_ = std::move(vectors);
  }

  QpSolution solve(ThreadPool& pool) {
    std::vector<QpRowSource> sources = list_rows(vectors_);
    if (sources != sources_) build_rows(sources);
    problem_.q = vectors_.q;
    for (std::size_t i = 0; i < sources.size(); ++i) problem_.d[i] = sources[i].limit(vectors_);
    const QpOutcome outcome =
        solve_and_refine(problem_, last_optimum(sources), options_, workspace_, pool);

    QpSolution solution{.x = {outcome.point.x.begin(), outcome.point.x.end()},
                        .z = std::vector<double>(G_.rows()),
                        .y = std::vector<double>(A_.rows()),
                        .z_box = std::vector<double>(variables()),
                        .ray = {outcome.ray.begin(), outcome.ray.end()},
                        .active = {},
                        .objective = outcome.certificate.primal_objective,
                        .certificate = outcome.certificate};
    solution.certificate.convex = convex_.value_or(false);
    // Until P has been checked, a Kuhn-Tucker point may be a saddle or a maximum.
    if (!convex_ && solution.certificate.status == Status::optimal)
      solution.certificate.status = pool.monitor().reason();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      sources[i].multiplier(solution) += sources[i].sign() * outcome.point.v[i];
    }
    for (const int i : outcome.active) {
      if (sources[i].kind == QpRowSource::Kind::inequality)
        solution.active.push_back(sources[i].index);
    }
    if (solution.certificate.status == Status::optimal) last_ = solution;
    return solution;
  }

 private:
  [[nodiscard]] Eigen::Index variables() const { return vectors_.q.size(); }

  void build_rows(const std::vector<QpRowSource>& sources) {
    sources_.reset();
    workspace_.forget_matrices();
    RowBuilder rows;
    for (const QpRowSource& source : sources) {
      if (source.kind == QpRowSource::Kind::equality) {
        rows.add_line(A_, source.index);
      } else if (source.kind == QpRowSource::Kind::inequality) {
        rows.add_line(G_, source.index);
      } else {
        rows.add(source.index, source.sign());
      }
      rows.end_row(0);
    }
    problem_.M = rows.matrix(variables());
    problem_.d = rows.limits();
    problem_.equalities = std::ranges::count_if(sources, &QpRowSource::is_equality);
    sources_ = sources;
  }

  [[nodiscard]] std::optional<QpPoint> last_optimum(const std::vector<QpRowSource>& sources) const {
    if (!last_) return {};
    QpPoint point{.x = Vector::Map(last_->x.data(), variables()), .v = Vector(sources.size())};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const double value = sources[i].sign() * sources[i].multiplier(*last_);
      point.v[i] = sources[i].is_equality() ? value : std::max(value, 0.0);
    }
    return point;
  }

  QpOptions options_;
  QpVectors vectors_;
  SparseRows G_;
  SparseRows A_;
  std::optional<bool> convex_;
  QpProblem problem_;
  /// Those of the problem's rows. Empty while its M is out of date.
  std::optional<std::vector<QpRowSource>> sources_;
  QpWorkspace workspace_;
  std::optional<QpSolution> last_;
};

QpSolver::QpSolver(const Qp& problem, const QpOptions& options, const Control& control) {
  ThreadPool pool(control);
  state_ = std::make_unique<State>(problem, options, pool);
}

QpSolver::QpSolver(QpSolver&&) noexcept = default;
QpSolver& QpSolver::operator=(QpSolver&&) noexcept = default;
QpSolver::~QpSolver() = default;

QpSolution QpSolver::solve(const QpUpdate& update, const Control& control) {
  ThreadPool pool(control);
  state_->apply(update, pool);
  return state_->solve(pool);
}

QpSolution solve_qp(const Qp& problem, const QpOptions& options, const Control& control) {
  ThreadPool pool(control);
  return QpSolver::State(problem, options, pool).solve(pool);
}

}  // namespace karush
