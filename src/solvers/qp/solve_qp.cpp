// From the public form of a QP to the solver's, and back.

#include <algorithm>
#include <cmath>
#include <utility>

#include "karush/qp.h"
#include "solvers/qp/convexity.h"
#include "solvers/qp/qp_arguments.h"
#include "solvers/qp/qp_solver.h"
#include "solvers/qp/row_builder.h"

namespace karush {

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

  /// Empty if the call was stopped before that was known.
  static std::optional<bool> convexity_of(const Sparse& P, ThreadPool& pool) {
    const bool convex = check_convexity(P, pool);
    return convex || !pool.monitor().stopped() ? std::optional(convex) : std::nullopt;
  }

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
